/* The report: all that passes from measuring to judging and rendering. NAN marks a figure that is unknown. */
#pragma once

#include "model/device.h"
#include "model/finding.h"
#include "model/reading.h"
#include "util/error.h"

#define REPORT_FORMAT_VERSION 1
#define NO_MEMORY_TYPE (-1)

/* What a worker can be started for: the APIs, then those that only describe the machine. */
typedef uint32_t Source;
#define SOURCE_NVML ((Source)API_COUNT)
#define SOURCE_SENSORS (SOURCE_NVML + 1)
#define SOURCE_COUNT (SOURCE_SENSORS + 1)

const char *source_name(Source source);
const char *source_title(Source source);

typedef struct {
    bool tried;
    bool required; /* the user named it */
    char version[80];
    Error error;
} SourceState;

/* How a backend carried out a transfer. */
typedef struct {
    bool host_clock;
    char queue[12];
    char through[20]; /* a layer between the API and the driver, or the memory of a staged copy */
    int32_t source_type, destination_type; /* Vulkan memory types, or NO_MEMORY_TYPE */
    uint32_t threads;                      /* CPU threads that moved the data, or 0 */
    char instructions[12];
    int32_t landed_node; /* where the host pages are, or NO_NODE */
} TransferDetails;

TransferDetails transfer_details_blank(void);

typedef struct {
    Path path;
    Cause cause; /* why there is no figure */
    char *reason;
    int32_t error_code; /* the driver's, or 0 */
    TransferDetails details;
    bool verified;
    bool cached;     /* small enough that a cache may have served it */
    bool suspect;    /* a failing finding rests on it */
    uint32_t copies; /* in each sample */
    double *samples; /* GB/s or ns, in the order taken */
    size_t sample_count;
    Summary summary;
    double limit;
    uint32_t group; /* from 1, shared by flows that ran together */
    double total;
} Result;

/* What a report calls the outcome: ok, skipped, corrupt, hung or failed. */
const char *cause_status(Cause cause);
void result_fail(Result *result, const Error *error);

static inline const char *result_status(const Result *result) {
    return cause_status(result->cause);
}

static inline bool result_is_ok(const Result *result) {
    return result->cause == CAUSE_NONE;
}

/* Whether its host pages are known to lie on another node than was asked for. */
static inline bool result_is_misplaced(const Result *result) {
    return result->path.flow.numa_node != NO_NODE && result->details.landed_node != NO_NODE &&
           result->details.landed_node != result->path.flow.numa_node;
}

typedef struct {
    Api api;
    double rating; /* GiB/s */
    End from, to;  /* the slower way of the least even pair */
    double percent;
} Symmetry;

/* Two sizes are a comparison; from three they are a curve. */
#define SWEEP_MIN_SIZES 3

/* One path at several sizes. */
typedef struct {
    size_t *results; /* indexes, by rising size */
    size_t count;
    double best;          /* GB/s */
    double fixed_seconds; /* what a copy costs whatever its size */
    double half_bytes;    /* the size that reaches half of the best */
} Sweep;

typedef enum { CROSSOVER_NEVER, CROSSOVER_FROM, CROSSOVER_THROUGHOUT, CROSSOVER_COUNT } CrossoverKind;

/* The length from which a GPU's sum beats the CPU's. */
typedef struct {
    size_t reading; /* one of the GPU's, which tells the vector and the device */
    bool uploaded, against_best;
    CrossoverKind wins;
    double elements; /* or the longest that was tried if it never wins, and the shortest if it always does */
} Crossover;

typedef struct {
    char command[16];
    char version[32];    /* of the busmeter that measured */
    bool is_check;       /* a verdict is wanted, so faults and doubts reach the exit code */
    char origin[128];    /* the tools whose output this was read from; empty where busmeter measured */
    bool describes_only; /* nothing was to be measured */
    char started[24];
    char host_name[256];
    json_t *host; /* facts about the machine */
    bool confidential;
    SourceState sources[SOURCE_COUNT];
    Device *devices;
    size_t device_count;
    Result *results;
    size_t result_count;
    Reading *readings;
    size_t reading_count;
    Symmetry symmetries[API_COUNT];
    size_t symmetry_count;
    Sweep *sweeps;
    size_t sweep_count;
    Crossover *crossovers;
    size_t crossover_count;
    Finding *findings;
    size_t finding_count;
    json_t *comparison; /* NULL, but from `compare`, whose findings concern other reports' devices */
} Report;

void report_init(Report *report, const char *command);
void report_free(Report *report);

/* `first` and `second` are the GPUs concerned, or HOST for none. */
void report_add_finding(Report *report, FindingCode code, End first, End second, const char *format, ...)
    PRINTF_LIKE(5);

size_t report_node_count(const Report *report);
ExitCode report_exit_code_of(const Report *report, const Finding *finding);
ExitCode report_exit_code(const Report *report);
const char *report_verdict(const Report *report);
