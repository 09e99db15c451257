/* A result that goes by a name rather than a path: a row of the latency ladder, or a sum. */
#pragma once

#include "model/path.h"
#include "util/error.h"
#include "util/json.h"
#include "util/statistics.h"

typedef enum { TEST_LATENCY, TEST_SUM, TEST_COUNT } TestKind;
extern const char *const test_names[TEST_COUNT];
extern const char *const test_units[TEST_COUNT];

typedef struct {
    TestKind test;
    char name[48];
    End device;     /* the GPU that it ran on, or HOST */
    uint64_t bytes; /* the working set or the message, or 0 */
    Cause cause;    /* why there is no figure */
    char *reason;
    int32_t error_code;
    bool derived; /* from other readings */
    double *samples;
    size_t sample_count;
    Summary summary;
    double minimum;
    double cycles; /* the median, on the clock of the core that ran it */
    json_t *facts; /* its other keys in the JSON report */
} Reading;

Reading reading_blank(TestKind test, const char *name, End device);
void reading_free(Reading *reading);
void reading_fail(Reading *reading, const Error *error);
/* Sets the figures from the samples. */
void reading_summarise(Reading *reading);

static inline bool reading_is_ok(const Reading *reading) {
    return reading->cause == CAUSE_NONE;
}

static inline const char *reading_text(const Reading *reading, const char *key) {
    return json_get_text(reading->facts, key);
}

/* The facts that, with the name, the device and for a curve the bytes, tell one reading from another. */
extern const char *const reading_identity_keys[];
extern const size_t reading_identity_key_count;

typedef struct {
    char text[1280];
} ReadingTitle;

/* Its whole identity in words, such as "storage-read-4k /scratch". */
ReadingTitle reading_title(const Reading *reading);

/* Rows that are drawn as curves or as a matrix, and not on the ladder. */
#define CPU_CURVE "curve"
#define GPU_CURVE "gpu-curve"
#define CORE_PAIR "core-to-core"
bool reading_is_on_curve(const Reading *reading);
bool reading_is_on_ladder(const Reading *reading);

/* Whether two sums are of one experiment and one kind of vector, whatever their lengths. */
bool readings_share_vector(const Reading *a, const Reading *b);
