/* The one model of a result. Each kind of result is a struct that starts with a Result, and a ResultKind that
 * describes that struct. Formats and `compare` need nothing else to handle a kind. */
#pragma once

#include "model/field_json.h"
#include "util/statistics.h"

typedef struct Result Result;

/* How far a sound figure moves between runs; compare/tolerance.c has the numbers. */
typedef enum {
    TOLERANCE_ERRATIC,   /* drives, networks and schedulers */
    TOLERANCE_GPU,       /* work within one GPU */
    TOLERANCE_PEER,      /* links between GPUs, and short work on one */
    TOLERANCE_HOST_LINK, /* a lone copy of pinned memory */
    TOLERANCE_CORE,      /* one CPU core and its caches */
    TOLERANCE_SHARED,    /* host memory, which neighbours use too */
    TOLERANCE_PLACED,    /* depends on which cores the threads get */
    TOLERANCE_COUNT
} ToleranceClass;

/* A Prometheus gauge for one key of a result. `scale` converts to base units. */
typedef struct {
    const char *key;
    double scale;
    const char *name, *help;
} Gauge;

typedef struct {
    const char *test, *unit;
    bool higher_is_better;
    const FieldTable *fields; /* of the whole struct, less its Result */
    const Gauge *gauges;      /* ends with an empty one */
    ToleranceClass tolerance;

    /* All optional. */
    const char *marker_key; /* tells this kind from a later one with the same `test` */
    bool (*size_matters)(
        const Result *result); /* whether "bytes", if an identity field, counts for this result */
    void (*validate)(Result *result, const JsonPlace *place); /* after reading */
} ResultKind;

/* A measurement that was made again, and lost to the other one. */
typedef struct {
    double value, total; /* `total` is that of the flows that ran together */
    uint64_t samples;
    const char *reason; /* why there is no value */
} Attempt;

struct Result {
    const ResultKind *kind;
    Cause cause; /* why there is no figure */
    const char *reason;
    int64_t error_code; /* the driver's, or 0 */
    double *samples;    /* in the kind's unit and the order taken; NULL in a report that was read */
    size_t sample_count;
    Summary summary;
    Attempt *discarded;
    size_t discarded_count;
    bool cut_short; /* it has a figure, but the run ended before the time that was asked for */
    bool explained; /* a finding accounts for this figure, so no later check reports it again */
    bool suspect;   /* a failing finding rests on this figure, so `check` measures it again */
    json_t *saved;  /* as read from a file, with any keys that a later version added; or NULL */
};

/* Every kind. Ends with NULL. */
extern const ResultKind *const result_kinds[];
/* A result that a later version saved. Only its status and value are understood. */
extern const ResultKind unknown_kind;

/* The keys that all kinds share: the outcome, and the summary of a rate or of a time. */
extern const FieldTable outcome_fields, attempt_fields;
const FieldTable *summary_fields(const ResultKind *kind);

/* The kind's struct, with every field unknown. */
void *result_new(const ResultKind *kind);
void result_free(Result *result);

/* Takes a Result or any kind's struct, and so also serves as a field's `applies`. */
bool result_is_ok(const void *result);
/* Only the first failure is kept. */
void result_fail(Result *result, const Error *error);
void result_add_sample(Result *result, double sample);
/* Sets the summary from the samples; all NAN after a failure. */
void result_summarise(Result *result);

/* The names of a `host_clock` flag's values. */
extern const char *const clock_names[2];

/* What a report calls the outcome: ok, skipped, corrupt, hung or failed. */
const char *cause_status(Cause cause);

/* The `index`-th of the endpoints that identify the result; NO_ENDPOINT after the last. */
Endpoint result_endpoint(const Result *result, size_t index);
