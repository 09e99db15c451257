/* The test of all memory in every check. It writes a pattern that depends on the address, checks it while
 * writing its complement, and checks that. Each step covers everything before the next begins, so no cache
 * can answer.
 *
 * It runs after the copies, once their buffers are released: a driver clears freed memory in the background,
 * which for so much of it slows any copy by a tenth to a half. */
#include "bench/common/benchmark.h"
#include "bench/common/claimed_memory.h"

#include <math.h>
#include <stdlib.h>

/* Enough parts to find a slow region, each long enough to hide its launch. */
#define PARTS_WANTED 16
#define LARGEST_PART_BYTES GIB
/* Under a driver's own granularity, so that nothing is left over. */
#define SMALLEST_PART_BYTES (64 * KIB)
/* A part that is shorter than this is timed mostly by its launch, and by the cache. */
#define TIMED_PART_SHARE 0.5
#define SEED 0x5EED0001U

typedef enum { SWEEP_WRITE, SWEEP_INVERT, SWEEP_CHECK, SWEEP_COUNT } MemorySweep;

typedef struct {
    Ordinal ordinal;
    bool is_shared, is_hosts;
} MemoryTarget;

typedef struct {
    MemoryTarget *targets;
    size_t count;
} MemoryParams;

typedef struct {
    Ordinal ordinal;
    uint64_t bytes, free_bytes, slowest_offset;
    double rate, slowest_share;
    MemoryFaults faults;
} MemoryOutcome;

typedef struct {
    MemoryOutcome *outcomes;
    size_t count;
} MemoryReply;

#define RECORD MemoryTarget
static FIELD_TABLE(target_fields, "memory_target",
    {FIELD(ordinal)},
    {FIELD(is_shared)},
    {FIELD(is_hosts)});
#undef RECORD

#define RECORD MemoryParams
static FIELD_TABLE(params_fields, "memory_params",
    {LIST(targets, count), .table = &target_fields});
#undef RECORD

#define RECORD MemoryOutcome
static FIELD_TABLE(outcome_record_fields, "memory_outcome",
    {FIELD(ordinal)},
    {FIELD(bytes)},
    {FIELD(free_bytes)},
    {FIELD(slowest_offset)},
    {FIELD(rate)},
    {FIELD(slowest_share)},
    {FIELD(faults), .table = &memory_fault_fields});
#undef RECORD

#define RECORD MemoryReply
static FIELD_TABLE(reply_fields, "memory_reply",
    {LIST(outcomes, count), .table = &outcome_record_fields});
#undef RECORD

/* One GPU's test, in the worker. */
typedef struct {
    Ordinal device;
    ClaimedMemory memory;
    double rates[SWEEP_COUNT][PASS_MAX]; /* GB/s */
    MemoryFaults faults;
    bool takes_part;
} MemoryTest;

static bool claim(WorkerContext *worker, const MemoryTarget *target, double seconds, MemoryTest *test,
                  Error *error) {
    Driver *const driver = worker->driver;
    if (!worker_open_gpu(worker, target->ordinal, error)) {
        return false;
    }
    worker_begin_gpu_step(worker, STEP_ALLOCATING, target->ordinal);
    test->device = target->ordinal;
    test->takes_part = true;
    /* The kernel and its tallies need memory too, so they come first. */
    if (!driver->backend->begin_passes(driver, test->device, NULL, 0, false, error) ||
        !driver->backend->free_bytes(driver, test->device, &test->memory.free_bytes, error)) {
        return false;
    }
    uint64_t largest = LARGEST_PART_BYTES;
    while (largest > SMALLEST_PART_BYTES && largest * PARTS_WANTED > test->memory.free_bytes) {
        largest /= 2;
    }
    largest *= divide_up(test->memory.free_bytes + 1, largest * (PASS_MAX * 3 / 4));
    const MemoryClaim all = {
        .share = 1, .largest = largest, .smallest = SMALLEST_PART_BYTES, .seconds = seconds};
    return memory_claim(worker, test->device, claim_within(driver, all, target->is_shared, target->is_hosts),
                        &test->memory, error);
}

static bool begin_sweep(WorkerContext *worker, const MemoryTest *test, MemorySweep sweep, Error *error) {
    static const MemoryPattern plain = {SEED, UINT32_MAX, 0};
    static const MemoryPattern inverted = {SEED, UINT32_MAX, PATTERN_POISON};
    static const MemoryPattern *const before[SWEEP_COUNT + 1] = {NULL, &plain, &inverted, NULL};
    MemoryPass passes[PASS_MAX];
    for (uint32_t i = 0; i < test->memory.part_count; i++) {
        passes[i] = pass_over(&test->memory.parts[i], before[sweep], before[sweep + 1]);
    }
    worker_begin_gpu_step(worker, STEP_FILLING, test->device);
    return worker->driver->backend->begin_passes(worker->driver, test->device, passes,
                                                 test->memory.part_count, false, error);
}

static bool end_sweep(WorkerContext *worker, MemoryTest *test, MemorySweep sweep, Error *error) {
    PassResults results;
    worker_begin_gpu_step(worker, STEP_CHECKING, test->device);
    bool ok = worker->driver->backend->end_passes(worker->driver, test->device, test->memory.part_count,
                                                  &results, error);
    for (uint32_t i = 0; ok && i < test->memory.part_count; i++) {
        const MemoryPart *const part = &test->memory.parts[i];
        test->rates[sweep][i] =
            results.seconds[i] > 0 ? (double)part->bytes / results.seconds[i] / GIGA : NAN;
        ok = faults_add(&test->faults, part, &results.found.tallies[i], error);
    }
    return ok;
}

/* All GPUs work at once. */
static bool run_sweeps(WorkerContext *worker, MemoryTest *tests, size_t count, Error *error) {
    bool ok = true;
    for (MemorySweep sweep = 0; sweep < SWEEP_COUNT; sweep++) {
        FOR_EACH(test, tests, count) {
            ok = ok && (!test->takes_part || begin_sweep(worker, test, sweep, error));
        }
        FOR_EACH(test, tests, count) {
            ok = ok && (!test->takes_part || end_sweep(worker, test, sweep, error));
        }
    }
    return ok;
}

static bool is_timed(const MemoryTest *test, MemorySweep sweep, uint32_t part) {
    const MemoryPart *const parts = test->memory.parts;
    return (double)parts[part].bytes > TIMED_PART_SHARE * (double)parts[0].bytes &&
           test->rates[sweep][part] > 0;
}

/* A part counts by its best sweep, since anything may hold up one. */
static void describe_rates(const MemoryTest *test, MemoryOutcome *outcome) {
    double medians[SWEEP_COUNT];
    for (MemorySweep sweep = 0; sweep < SWEEP_COUNT; sweep++) {
        double rates[PASS_MAX];
        size_t count = 0;
        for (uint32_t i = 0; i < test->memory.part_count; i++) {
            rates[count] = test->rates[sweep][i];
            count += is_timed(test, sweep, i);
        }
        medians[sweep] = summarise(rates, count).median;
    }
    outcome->rate = medians[SWEEP_CHECK];
    for (uint32_t i = 0; i < test->memory.part_count; i++) {
        double best = NAN;
        for (MemorySweep sweep = 0; sweep < SWEEP_COUNT; sweep++) {
            best = is_timed(test, sweep, i) ? fmax(best, test->rates[sweep][i] / medians[sweep]) : best;
        }
        if (best > 0 && !(outcome->slowest_share <= best)) {
            outcome->slowest_share = best;
            outcome->slowest_offset = test->memory.parts[i].offset;
        }
    }
}

/* Runs all of it again, since a fault may lie in how two distant addresses meet. */
static bool see_what_repeats(WorkerContext *worker, MemoryTest *tests, MemoryReply *reply, Error *error) {
    const bool ok = run_sweeps(worker, tests, reply->count, error);
    for (size_t i = 0; ok && i < reply->count; i++) {
        MemoryFaults *const first = &reply->outcomes[i].faults;
        FOR_EACH(offset, tests[i].faults.offsets, tests[i].faults.offset_count) {
            first->repeats.value |= *offset == first->offsets[0];
        }
        first->repeats.state = tests[i].takes_part ? FACT_KNOWN : FACT_UNREAD;
    }
    return ok;
}

static bool run_memory(WorkerContext *worker, const void *record, void *reply_record, Error *error) {
    const MemoryParams *const params = record;
    MemoryReply *const reply = reply_record;
    MemoryTest *const tests = allocate(params->count, sizeof *tests);
    worker_cache_clear(worker);
    bool ok = true;
    for (size_t i = 0; ok && i < params->count; i++) {
        ok = claim(worker, &params->targets[i], CLAIM_SECONDS / (double)params->count, &tests[i], error);
    }
    ok = ok && run_sweeps(worker, tests, params->count, error);
    FOR_EACH(test, tests, ok ? params->count : 0) {
        MemoryOutcome *const outcome = APPEND_RECORD(reply->outcomes, reply->count, outcome_record_fields);
        outcome->ordinal = test->device;
        outcome->bytes = test->memory.bytes;
        outcome->free_bytes = test->memory.free_bytes;
        describe_rates(test, outcome);
        outcome->faults = test->faults;
        test->takes_part = test->faults.words > 0;
        test->faults = (MemoryFaults){0};
    }
    ok = ok && see_what_repeats(worker, tests, reply, error);
    /* After a failure, the step that failed must stay the last that was named. */
    const WorkerContext releaser = {.driver = worker->driver, .announce = ok ? worker->announce : NULL};
    FOR_EACH(test, tests, params->count) {
        memory_release(&releaser, &test->memory);
        record_free(&memory_fault_fields, &test->faults);
    }
    free(tests);
    return ok;
}

extern const Benchmark memory_benchmark;

static void plan_memory(Plan *plan, const RunRequest *request) {
    (void)request;
    Job *jobs[API_COUNT] = {NULL};
    FOR_EACH_DEVICE(device, plan->report) {
        const Api api = memory_test_api(plan->report, device);
        if (api == API_CPU) {
            continue;
        }
        MemoryResult *const result = report_add_result(plan->report, result_new(&memory_kind));
        result->device = device->id;
        result->api = api;
        result->is_shared = gpu_memory_is_shared(device);
        if (jobs[api] == NULL) {
            jobs[api] = plan_add_job(plan, &memory_benchmark, NULL, api, NO_ENDPOINT);
            jobs[api]->activity = label("testing all memory");
        }
        job_add_result(jobs[api], &result->base);
        MemoryParams *const params = jobs[api]->params;
        *APPEND(params->targets, params->count) =
            (MemoryTarget){device->ordinal.of[api], result->is_shared, device->integrated};
    }
}

/* A job's targets stand in the order of its results. */
static void record_memory(Job *job, const Rank *rank, void *record, double seconds) {
    (void)rank;
    const MemoryReply *const reply = record;
    sampling_add_sample(&job->sampling, seconds);
    for (size_t i = 0; i < MIN(reply->count, job->result_count); i++) {
        const MemoryOutcome *const outcome = &reply->outcomes[i];
        MemoryResult *const result = as_memory(job->results[i]);
        result->bytes = outcome->bytes;
        result->share = (double)outcome->bytes / (double)MAX(outcome->free_bytes, 1);
        result->slowest_share = outcome->slowest_share;
        result->slowest_offset = outcome->slowest_offset;
        record_merge(&memory_fault_fields, &result->faults, &outcome->faults);
        if (result->faults.words > 0) {
            result_fail_with_faults(&result->base, &result->faults);
        } else if (outcome->rate > 0) {
            result_add_sample(&result->base, outcome->rate);
        } else {
            result_skip(&result->base, "the GPU's clock did not run");
        }
    }
}

static bool drop_from_memory(Job *job, Ordinal gpu, const Error *error) {
    MemoryParams *const params = job->params;
    for (size_t i = 0; i < params->count; i++) {
        if (params->targets[i].ordinal == gpu) {
            result_fail(job->results[i], error);
            result_summarise(job->results[i]);
            params->targets[i] = params->targets[--params->count];
            job->results[i] = job->results[--job->result_count];
            return params->count > 0;
        }
    }
    return false;
}

const Benchmark memory_benchmark = {.name = "memory",
                                    .commands = BIT(RUN_CHECK),
                                    .runs_last = true,
                                    .kind = &memory_kind,
                                    .params = &params_fields,
                                    .plan = plan_memory,
                                    .run = run_memory,
                                    .reply = &reply_fields,
                                    .record = record_memory,
                                    .drop_gpu = drop_from_memory};
