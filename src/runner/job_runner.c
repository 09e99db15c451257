#include "runner/job_runner.h"

#include "bench/common/benchmark.h"
#include "os/system.h"
#include "runner/telemetry.h"

#include <stdlib.h>
#include <string.h>

/* What failed once while starting or opening would cost every later job the same wait, so it is remembered.
 */
typedef struct {
    Plan *plan;
    WorkerPool *pool;
    Error halted[API_COUNT];           /* why nothing more can be measured through an API */
    Error lost[API_COUNT][DEVICE_MAX]; /* by ordinal: why that GPU cannot be opened */
    double done, pending;              /* in jobs, for the progress bar */
} JobRunner;

static Ordinal ordinal_of(const JobRunner *runner, Api api, Endpoint endpoint) {
    return endpoint_ordinal(runner->plan->report, api, endpoint);
}

/* Why the job is not worth trying, or NULL. */
static const Error *known_failure(const JobRunner *runner, const Job *job) {
    FOR_EACH(rank, job->ranks, job->rank_count) {
        for (size_t i = 0; i <= job->gpu_count; i++) {
            const Ordinal gpu = ordinal_of(runner, rank->api, i < job->gpu_count ? job->gpus[i] : rank->gpu);
            if (gpu != NO_ORDINAL && runner->lost[rank->api][gpu].cause != CAUSE_NONE) {
                return &runner->lost[rank->api][gpu];
            }
        }
        if (runner->halted[rank->api].cause != CAUSE_NONE) {
            return &runner->halted[rank->api];
        }
    }
    return NULL;
}

/* Figures that were taken before a stop stand. So do whole passes, unless a later one finds a fault. */
static void fail_job(Job *job, const Error *error) {
    const bool is_stopped = error->cause == CAUSE_STOPPED;
    if (job->sampling.samples > 0 && (is_stopped || (job->passes > 0 && !cause_is_fault(error->cause)))) {
        job->done = is_stopped;
        FOR_EACH(result, job->results, job->result_count) {
            (*result)->cut_short = result_is_ok(*result) && job->sampling.seconds < job->rule.duration;
        }
        return;
    }
    FOR_EACH(result, job->results, job->result_count) {
        result_fail(*result, error);
    }
    job->done = true;
}

static void handle_failure(JobRunner *runner, Job *job, const WorkerHandle *worker, size_t rank) {
    const Step step = worker->step;
    Error error = worker->error;
    if (error.cause == CAUSE_STOPPED) {
        /* A job's own deadline stops no other job. */
        runner->halted[worker->source] = os_now() < job->deadline ? error : (Error){0};
    } else if (step.kind == STEP_STARTING) {
        runner->halted[worker->source] = error;
    } else if (step.kind == STEP_OPENING && step.gpu >= 0 && step.gpu < DEVICE_MAX) {
        runner->lost[worker->source][step.gpu] = error;
    } else if (error.cause == CAUSE_NO_ROOM && job->benchmark->shrink != NULL &&
               job->benchmark->shrink(job)) {
        job_restart(job);
        return;
    }
    if (error.cause != CAUSE_STOPPED && step.gpu != NO_ORDINAL && job->benchmark->drop_gpu != NULL &&
        job->benchmark->drop_gpu(job, step.gpu, &error)) {
        job->repeats_run = true;
        return;
    }
    if (job->rank_count > 1 && error.cause != CAUSE_STOPPED) {
        TEXT_SET(error.text, "rank %zu: %s", rank, worker->error.text);
    }
    fail_job(job, &error);
    FOR_EACH(other, runner->plan->jobs, runner->plan->job_count) {
        if (error.cause == CAUSE_HUNG && job->resource != NULL && !(*other)->done &&
            (*other)->resource != NULL && strcmp((*other)->resource, job->resource) == 0) {
            fail_job(*other, &error);
        }
    }
}

static Message run_request_for(const JobRunner *runner, const Job *job, Rank *rank) {
    const Benchmark *const benchmark = job->benchmark;
    if (benchmark->reply == NULL && rank->planned == NULL) {
        rank->planned = record_to_json(benchmark->kind->fields, rank->result, WRITE_MESSAGE);
    }
    Message request = message_new(MESSAGE_RUN, NULL, NULL);
    request.body = json_incref(rank->planned);
    request.benchmark = text_copy(benchmark->name);
    request.rank = (uint32_t)(rank - job->ranks);
    request.rank_count = (uint32_t)job->rank_count;
    request.gpu = ordinal_of(runner, rank->api, rank->gpu);
    request.peer = ordinal_of(runner, rank->api, rank->peer);
    request.confidential = runner->plan->report->host.confidential;
    request.params =
        job->params != NULL ? record_to_json(benchmark->params, job->params, WRITE_MESSAGE) : NULL;
    return request;
}

static bool record_answer(Job *job, const Rank *rank, const Message *answer, double seconds, Error *error) {
    const Benchmark *const benchmark = job->benchmark;
    if (benchmark->reply != NULL) {
        void *const reply = record_new(benchmark->reply);
        const bool ok = record_read_message(benchmark->reply, reply, answer->body, error);
        if (ok) {
            /* A duration is what the user waits. Other limits on sampling count only the worker's time, so
             * that the number of samples does not depend on when this process gets a core. */
            benchmark->record(job, rank, reply, job->rule.duration > 0 ? seconds : answer->seconds);
        }
        record_delete(benchmark->reply, reply);
        return ok;
    }
    Result *const pass = result_new(benchmark->kind);
    const bool ok = record_read_message(benchmark->kind->fields, pass, answer->body, error);
    FOR_EACH(sample, answer->samples, answer->sample_count) {
        result_add_sample(pass, *sample);
    }
    if (ok && benchmark->record != NULL) {
        benchmark->record(job, rank, pass, seconds);
    } else if (ok) {
        result_merge_pass(rank->result, pass);
    }
    result_free(pass);
    return ok;
}

static void record_answers(Job *job, WorkerHandle *const *workers, double seconds) {
    for (size_t i = 0; i < job->rank_count; i++) {
        Error error;
        if (!record_answer(job, &job->ranks[i], &workers[i]->answer, seconds, &error)) {
            error.cause = CAUSE_FAILED;
            fail_job(job, &error);
        }
    }
    if (job->benchmark->reply == NULL) {
        sampling_add_sample(&job->sampling, seconds);
    }
    job->done = true;
    FOR_EACH(result, job->results, job->result_count) {
        job->done = job->done && !result_is_ok(*result);
    }
}

static void run_once(JobRunner *runner, Job *job) {
    if (job->benchmark->prepare != NULL) {
        job->benchmark->prepare(runner->plan, job);
    }
    const Error *const known = known_failure(runner, job);
    if (known != NULL) {
        fail_job(job, known);
        return;
    }
    WorkerHandle **const workers = allocate(job->rank_count, sizeof(WorkerHandle *));
    Message *const requests = allocate(job->rank_count, sizeof *requests);
    uint32_t ranks_on[API_COUNT] = {0};
    for (size_t i = 0; i < job->rank_count; i++) {
        workers[i] = pool_worker(runner->pool, job->ranks[i].api, ranks_on[job->ranks[i].api]++);
        requests[i] = run_request_for(runner, job, &job->ranks[i]);
    }
    const double start = os_now();
    const WorkerHandle *const failed =
        pool_ask(runner->pool, workers, requests, job->rank_count, job->extra_seconds, job->deadline);
    if (failed == NULL) {
        record_answers(job, workers, os_now() - start);
    }
    for (size_t i = 0; failed != NULL && i < job->rank_count; i++) {
        if (workers[i] == failed) {
            handle_failure(runner, job, failed, i);
        }
    }
    free(requests);
    free(workers);
}

/* The widest among the job's figures. A fixed duration does not need it, and may have very many samples. */
static double job_spread(const Job *job) {
    double spread = 0;
    for (size_t i = 0; i < job->result_count - job->side_result_count && job->rule.duration == 0; i++) {
        const Summary summary = summarise(job->results[i]->samples, job->results[i]->sample_count);
        spread = result_is_ok(job->results[i]) ? MAX(spread, summary_spread(&summary)) : spread;
    }
    return spread;
}

static double job_progress(const Job *job) {
    return job->done         ? 1
           : job->passes > 0 ? (double)job->sampling.rounds / job->passes
                             : stop_rule_progress(&job->rule, &job->sampling);
}

/* A round is one pass, or as many samples as the stopping rule gives a job at a time. */
static void run_round(JobRunner *runner, Job *job) {
    const double others = runner->done - job_progress(job);
    runner->pool->activity = job->activity;
    do {
        runner->pool->done = (others + job_progress(job)) / runner->pending;
        if (job->passes > 0 || !stop_rule_round_is_over(&job->rule, &job->sampling)) {
            job->repeats_run = false;
            run_once(runner, job);
        }
        if (runner->pool->after_run != NULL) {
            runner->pool->after_run(runner->pool->after_run_context);
        }
    } while (!job->done &&
             (job->passes > 0 ? job->repeats_run : !stop_rule_round_is_over(&job->rule, &job->sampling)));
    sampling_end_round(&job->sampling, job->passes > 0 ? 0 : job_spread(job));
    job->done = job->done || (job->passes > 0 ? job->sampling.rounds >= job->passes
                                              : stop_rule_is_met(&job->rule, &job->sampling));
    runner->done = others + job_progress(job);
    FOR_EACH_DEVICE(device, runner->plan->report) {
        if (job->benchmark->loads_link != NULL && job->sampling.samples > 0 &&
            job->benchmark->loads_link(runner->plan, job, device->id)) {
            telemetry_read_loaded_link(runner->pool, runner->plan->report, device->id);
        }
    }
}

/* A stage's elements point into the plan's list of jobs, so equal footprints keep the plan's order. */
static int compare_largest_first(const void *a, const void *b) {
    Job **const left = *(Job * *const *)a;
    Job **const right = *(Job * *const *)b;
    if ((*left)->footprint != (*right)->footprint) {
        return (*left)->footprint > (*right)->footprint ? -1 : 1;
    }
    return left < right ? -1 : left > right;
}

/* The unfinished jobs of the earliest benchmark's lowest stage. Returns how many. */
static size_t next_stage(const Plan *plan, Job ***stage) {
    size_t count = 0;
    FOR_EACH(job, plan->jobs, plan->job_count) {
        const Job *const first = count > 0 ? *stage[0] : *job;
        if (!(*job)->done && (*job)->benchmark == first->benchmark && (*job)->stage <= first->stage) {
            count = (*job)->stage < first->stage ? 0 : count;
            stage[count++] = job;
        }
    }
    qsort(stage, count, sizeof *stage, compare_largest_first);
    return count;
}

/* A worker that an earlier stage used may be holding memory that this one needs. Without `waits`, such
 * workers are only told to exit. */
static void close_unused_workers(const WorkerPool *pool, Job **const *stage, size_t count, bool waits) {
    uint32_t used = BIT(SOURCE_NVML);
    for (size_t i = 0; i < count; i++) {
        FOR_EACH(rank, (*stage[i])->ranks, (*stage[i])->rank_count) {
            used |= BIT(rank->api);
        }
    }
    FOR_EACH(worker, pool->workers, pool->count) {
        if ((*worker)->child == NULL || (*worker)->step.kind == STEP_STARTING ||
            ((*worker)->index == 0 && (used & BIT((*worker)->source)) != 0)) {
            continue;
        }
        if (waits) {
            pool_close_worker(pool, *worker);
        } else {
            os_child_close_input((*worker)->child);
        }
    }
}

/* Jobs take turns, so that a passing disturbance spoils only a few samples of each. */
static void run_stage(JobRunner *runner, Job **const *stage, size_t count) {
    bool overlaps_exits = true;
    for (size_t i = 0; i < count; i++) {
        overlaps_exits = overlaps_exits && (*stage[i])->overlaps_exits;
    }
    close_unused_workers(runner->pool, stage, count, !overlaps_exits);
    for (bool any = true; any;) {
        any = false;
        for (size_t i = 0; i < count; i++) {
            if (!(*stage[i])->done) {
                run_round(runner, *stage[i]);
                any = true;
            }
        }
    }
    if (overlaps_exits) {
        close_unused_workers(runner->pool, stage, count, true);
    }
    for (size_t i = 0; i < count; i++) {
        Job *const job = *stage[i];
        FOR_EACH(result, job->results, job->result_count) {
            result_summarise(*result);
        }
        if (job->benchmark->finish != NULL) {
            job->benchmark->finish(runner->plan, job);
        }
    }
}

void run_jobs(Plan *plan, WorkerPool *pool) {
    JobRunner *const runner = allocate(1, sizeof *runner);
    runner->plan = plan;
    runner->pool = pool;
    FOR_EACH(job, plan->jobs, plan->job_count) {
        runner->pending += !(*job)->done;
    }
    Job ***const stage = allocate(plan->job_count, sizeof *stage);
    for (size_t count = next_stage(plan, stage); count > 0; count = next_stage(plan, stage)) {
        run_stage(runner, stage, count);
    }
    free(stage);
    free(runner);
}
