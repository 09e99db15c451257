#include "bench/common/worker_context.h"

#include "os/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Ten samples then lie beyond the 99th percentile. */
#define TAIL_SAMPLES 1000

void worker_begin_step(const WorkerContext *worker, StepKind kind) {
    worker->announce((Step){kind, NO_ORDINAL});
}

void worker_begin_gpu_step(const WorkerContext *worker, StepKind kind, Ordinal gpu) {
    worker->announce((Step){kind, gpu});
}

bool worker_open_gpu(WorkerContext *worker, Ordinal gpu, Error *error) {
    if (gpu == NO_ORDINAL || worker->is_open[gpu]) {
        return true;
    }
    worker->announce((Step){STEP_OPENING, gpu});
    worker->is_open[gpu] = worker->driver->backend->open(worker->driver, gpu, error);
    if (worker->is_open[gpu]) {
        worker_begin_step(worker, STEP_MEASURING);
    }
    return worker->is_open[gpu];
}

void *worker_cache_find(WorkerContext *worker, const char *key) {
    if (worker->cache_key != NULL && strcmp(worker->cache_key, key) != 0) {
        worker_cache_clear(worker);
    }
    return worker->cached;
}

void worker_cache_keep(WorkerContext *worker, const char *key, void *cached, CacheRelease release) {
    worker_cache_clear(worker);
    worker->cache_key = text_copy(key);
    worker->cached = cached;
    worker->release = release;
}

void worker_cache_clear(WorkerContext *worker) {
    if (worker->cached != NULL) {
        worker->release(worker->driver, worker->cached);
    }
    free(worker->cache_key);
    worker->cache_key = NULL;
    worker->cached = NULL;
}

bool result_wants_samples(const Result *result, uint32_t least, double deadline) {
    return result->sample_count < least || (result->sample_count < PASS_SAMPLES_MAX && os_now() < deadline);
}

/* Sorting disturbs the next sample, so it is done only when their number has doubled. */
bool result_is_settled(const Result *result, uint32_t passes, double spread) {
    const size_t share = divide_up(TAIL_SAMPLES, passes);
    const size_t multiple = result->sample_count / share;
    if (multiple == 0 || result->sample_count % share != 0 || (multiple & (multiple - 1)) != 0) {
        return false;
    }
    const Summary summary = summarise(result->samples, result->sample_count);
    return summary_spread(&summary) <= spread * sqrt(passes);
}
