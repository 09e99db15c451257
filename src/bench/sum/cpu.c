/* Timing the CPU's sums. */
#include "bench/sum/input_pool.h"
#include "bench/sum/loops.h"
#include "bench/sum/measure.h"

#include <stdlib.h>

/* A sample of small sums covers this many bytes, or some 20 us, so that reading the clock adds little. */
#define SAMPLE_BYTES_WANTED (256 * KIB)
#define CALLS_MAX 256
/* Waking the threads makes each call long enough by itself. */
#define THREADED_CALLS_MAX 4

typedef struct {
    Element type;
    SumLoop loop;
    const uint8_t *vector;
    uint64_t bytes;
    uint32_t threads;
    SumTotal *parts; /* one for each thread */
    SumTotal sum;    /* in a thread's own copy: of its ranges so far */
} CpuSum;

static void add_range(void *context, uint64_t offset, uint64_t bytes) {
    CpuSum *const own = context;
    own->sum =
        sum_total_add(own->type, own->sum, own->loop(own->vector + offset, bytes / element_bytes(own->type)));
}

static void add_share(void *context, uint32_t thread) {
    CpuSum own = *(const CpuSum *)context;
    host_visit_share(own.bytes, thread, own.threads, add_range, &own);
    own.parts[thread] = own.sum;
}

static SumTotal add_up(ThreadPool *pool, CpuSum *work) {
    if (work->threads == 1) {
        return work->loop(work->vector, work->bytes / element_bytes(work->type));
    }
    thread_pool_run(pool, work->threads, add_share, work);
    SumTotal sum = {0};
    for (uint32_t i = 0; i < work->threads; i++) {
        sum = sum_total_add(work->type, sum, work->parts[i]);
    }
    return sum;
}

static bool take_sample(ThreadPool *pool, CpuSum *work, InputPool *inputs, SumCheck *check, SumResult *result,
                        Error *error) {
    const uint64_t calls =
        CLAMP(SAMPLE_BYTES_WANTED / inputs->stride, 1, work->threads > 1 ? THREADED_CALLS_MAX : CALLS_MAX);
    SumTotal sums[CALLS_MAX];
    const double start = os_now();
    for (uint64_t call = 0; call < calls; call++) {
        work->vector = inputs->buffer->pieces[0] + input_pool_next(inputs).offset;
        sums[call] = add_up(pool, work);
    }
    result_add_sample(&result->base, (os_now() - start) / (double)calls * GIGA);
    bool ok = true;
    for (uint64_t call = 0; ok && call < calls; call++) {
        ok = sum_check_add(check, sums[call], error);
    }
    return ok;
}

static void release(Driver *driver, void *inputs) {
    input_pool_free(inputs, driver);
    free(inputs);
}

bool sum_on_cpu(WorkerContext *worker, SumResult *result, Error *error) {
    const SumParams *const params = &result->params;
    const Element type = params->vector.type;
    const CpuLayout *const layout = &worker->host->topology.layout;
    if (worker_cache_find(worker, "sum") == NULL) {
        worker_cache_keep(worker, "sum", allocate(1, sizeof(InputPool)), release);
    }
    InputPool *const inputs = worker->cached;
    const bool is_threaded = params->method == SUM_THREADS;
    if (!input_pool_prepare(inputs, worker->driver, place_pageable_for(NO_ORDINAL), params->vector,
                            layout->total_cache_bytes, error)) {
        return false;
    }
    input_pool_write(inputs, worker->host);
    CpuSum work = {.type = type,
                   .loop = params->method == SUM_SEQUENTIAL ? sum_sequential(type)
                                                            : sum_simd(type, simd_quickest_load()),
                   .bytes = vector_bytes(params->vector),
                   .threads = is_threaded ? worker->host->threads : 1};
    work.parts = allocate(work.threads, sizeof *work.parts);
    SumCheck check = sum_check_begin(params);
    bool ok = true;
    for (const double start = os_now(); ok && sum_wants_more(result, start);) {
        ok = take_sample(worker->host->pool, &work, inputs, &check, result, error);
    }
    free(work.parts);
    sum_check_report(&check, result);
    result->cached =
        input_pool_may_be_cached(inputs, is_threaded ? layout->total_cache_bytes : layout->cache_bytes);
    result->host_clock = true;
    result->threads = work.threads;
    text_assign(&result->instructions, "%s", params->method == SUM_SEQUENTIAL ? "scalar" : simd_name());
    return ok;
}
