/* What a benchmark has in a worker: the driver, its rank's GPUs, and a cache that lasts between runs. */
#pragma once

#include "backend/backend.h"
#include "model/result.h"

/* Enough for a 99th percentile. The runner keeps no more than this from one pass. */
#define PASS_SAMPLES_MAX 4096

/* A worker names each step before it starts, so that a hang or a crash can be placed. */
typedef enum {
    STEP_STARTING,
    STEP_OPENING,
    STEP_ALLOCATING,
    STEP_ROUTING,
    STEP_FILLING,
    STEP_MOVING,
    STEP_CHECKING,
    STEP_MEASURING,
    STEP_WAITING, /* for other ranks; it is named again and again, and is no progress */
    STEP_COUNT
} StepKind;

typedef struct {
    StepKind kind;
    Ordinal gpu; /* that is being opened, or that the step is about; or NO_ORDINAL */
} Step;

typedef void (*CacheRelease)(Driver *driver, void *cached);

typedef struct {
    Driver *driver;
    HostContext *host;
    uint32_t rank, rank_count;
    Ordinal gpu, peer; /* the rank's, already open; or NO_ORDINAL */

    /* For the functions below. */
    void (*announce)(Step step);
    bool is_open[DEVICE_MAX];
    char *cache_key;
    void *cached;
    CacheRelease release;
} WorkerContext;

/* Also restarts the time-out, so a long run should call it now and then. Never within a timed span. */
void worker_begin_step(const WorkerContext *worker, StepKind kind);
void worker_begin_gpu_step(const WorkerContext *worker, StepKind kind, Ordinal gpu);
/* Does nothing for NO_ORDINAL or a GPU that is open. After a failure, no other job tries that GPU. */
bool worker_open_gpu(WorkerContext *worker, Ordinal gpu, Error *error);

/* The cache holds one costly object for the runs that follow. Asking for another key releases it, and gives
 * NULL. */
void *worker_cache_find(WorkerContext *worker, const char *key);
void worker_cache_keep(WorkerContext *worker, const char *key, void *cached, CacheRelease release);
void worker_cache_clear(WorkerContext *worker);

/* A loop's condition: true until there are `least` samples and `deadline`, on os_now's clock, has passed. */
bool result_wants_samples(const Result *result, uint32_t least, double deadline);
/* Well below the few percent by which two runs differ. */
#define SETTLED_SPREAD 0.005
/* Whether this pass, one of that many, has its share of the samples that a 99th percentile needs, and of
 * those that narrow the median of all passes to `spread`. To be asked after each sample. */
bool result_is_settled(const Result *result, uint32_t passes, double spread);
