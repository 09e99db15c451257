/* Timing the CPU's sums. */
#include "backend/simd.h"
#include "bench/sum/input_pool.h"
#include "bench/sum/loops.h"
#include "bench/sum/sum.h"
#include "os/system.h"

#include <stdlib.h>

/* A sample of small sums covers this much, some 20 us, so that the clock's own cost stays out of it. */
#define SAMPLE_BYTES_WANTED (256 * KIB)
#define CALLS_MAX 256
/* Waking the threads takes as long. */
#define THREADED_CALLS_MAX 4

typedef struct {
    Element type;
    SumLoop loop;
    const uint8_t *vector;
    uint64_t bytes;
    uint32_t members;
    Total *parts; /* one for each member */
} Job;

typedef struct {
    const Job *job;
    Total sum;
} Share;

static void add_stretch(void *context, uint64_t offset, uint64_t bytes) {
    Share *const share = context;
    const Job *const job = share->job;
    share->sum =
        total_add(job->type, share->sum, job->loop(job->vector + offset, bytes / element_bytes(job->type)));
}

static void add_share(void *context, uint32_t member) {
    const Job *const job = context;
    Share share = {job, {0}};
    host_visit_share(job->bytes, member, job->members, add_stretch, &share);
    job->parts[member] = share.sum;
}

static Total add_up(ThreadPool *pool, Job *job) {
    if (job->members == 1) {
        return job->loop(job->vector, job->bytes / element_bytes(job->type));
    }
    thread_pool_run(pool, job->members, add_share, job);
    Total sum = {0};
    for (uint32_t i = 0; i < job->members; i++) {
        sum = total_add(job->type, sum, job->parts[i]);
    }
    return sum;
}

static bool take_sample(ThreadPool *pool, Job *job, Stock *stock, Audit *audit, Outcome *outcome,
                        Error *error) {
    const uint64_t calls =
        CLAMP(SAMPLE_BYTES_WANTED / stock->stride, 1, job->members > 1 ? THREADED_CALLS_MAX : CALLS_MAX);
    Total sums[CALLS_MAX];
    const double start = os_now();
    for (uint64_t call = 0; call < calls; call++) {
        job->vector = stock->buffer->pieces[0] + stock_take(stock).offset;
        sums[call] = add_up(pool, job);
    }
    outcome_add(outcome, (os_now() - start) / (double)calls * GIGA);
    bool ok = true;
    for (uint64_t call = 0; ok && call < calls; call++) {
        ok = audit_check(audit, sums[call], error);
    }
    return ok;
}

static void release(Driver *driver, void *stock) {
    stock_free(stock, driver);
    free(stock);
}

bool sum_on_cpu(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    const SumParams *const order = &task->sum;
    const Element type = order->vector.type;
    const CpuLayout *const shape = &worker->host->topology.shape;
    if (lab_find(worker, "sum") == NULL) {
        lab_keep(worker, "sum", allocate(1, sizeof(Stock)), release);
    }
    Stock *const stock = worker->kept;
    const bool is_threaded = order->method == SUM_THREADS;
    if (!stock_prepare(stock, worker->driver, (Place){HOST, true, MEMORY_PAGEABLE, NO_NODE}, order->vector,
                       shape->total_cache_bytes, error)) {
        return false;
    }
    stock_write(stock, worker->host);
    Job job = {.type = type,
               .loop = order->method == SUM_SEQUENTIAL ? sum_sequential(type)
                                                       : sum_simd(type, simd_quickest_load()),
               .bytes = vector_bytes(order->vector),
               .members = is_threaded ? worker->host->threads : 1};
    job.parts = allocate(job.members, sizeof *job.parts);
    Audit audit = audit_begin(order);
    bool ok = true;
    for (const double start = os_now(); ok && sum_wants_more(outcome, start);) {
        ok = take_sample(worker->host->pool, &job, stock, &audit, outcome, error);
    }
    free(job.parts);
    audit_report(&audit, outcome->facts);
    json_put_flag(outcome->facts, "cached",
                  stock_may_be_cached(stock, is_threaded ? shape->total_cache_bytes : shape->cache_bytes));
    json_put_text(outcome->facts, "clock", "host");
    json_put_integer(outcome->facts, "threads", job.members);
    json_put_text(outcome->facts, "instructions", order->method == SUM_SEQUENTIAL ? "scalar" : simd_name());
    return ok;
}
