/* Takes a plan's samples, in rounds, one API at a time. */

#include "health/judge.h"
#include "os/system.h"
#include "runner/telemetry.h"

#include <math.h>
#include <stdlib.h>

/* Below this a default buffer would measure the cost of starting a copy rather than a rate. */
#define SHRINK_FLOOR_BYTES MIB
/* A step may take a second longer for each this many bytes that the user asked for: pinning memory, or
 * reading it uncached, is that slow on some hosts. */
#define SLOWEST_BYTES_PER_SECOND 200e6

/* A flow up to this many times slower than another still passes two of its four marks while both run. */
#define EVEN_ENOUGH 2.0
/* Enough for Gen1 x4 beside Gen5 x16, and few enough for a driver to queue without blocking. */
#define EVENED_COPIES_MAX 256

typedef struct {
    Session *session;
    Plan *plan;
    WorkerHandle *worker;
    Error lost[DEVICE_MAX]; /* by the API's number: why that device cannot be opened */
    Error halted;           /* why nothing more can be measured through this API */
    double done;            /* jobs, counting parts of them */
    TransferParams order;
    Sample sample;
} Run;

static Result *result_of(const Run *run, const Job *job, uint32_t flow) {
    return &run->session->report->results[job->first_result + flow];
}

static End api_number(const Run *run, End end) {
    return end == HOST ? HOST : run->session->report->devices[end].index[run->worker->source];
}

static void fail_job(const Run *run, Job *job, const Error *error) {
    for (uint32_t i = 0; i < job->result_count; i++) {
        result_fail(result_of(run, job, i), error);
    }
    job->done = true;
}

static bool write_order(Run *run, const Job *job, Error *error) {
    TransferParams *const order = &run->order;
    order->mode = result_of(run, job, 0)->path.mode;
    order->layout = job->layout;

    order->timing_mode = run->plan->timing_mode;
    order->verify = run->plan->verify;
    order->rehearsal = job->sampling.warm_ups == 0;
    order->frugal = job->may_shrink;
    order->confidential = run->session->report->confidential;
    order->flow_count = job->flow_count;
    *error = run->halted;
    for (uint32_t i = 0; i < job->flow_count; i++) {
        order->flows[i] = (FlowParams){result_of(run, job, i)->path.flow, result_of(run, job, i)->copies};
        Flow *const flow = &order->flows[i].flow;
        End *const ends[] = {&flow->from, &flow->to, &flow->initiator};
        for (size_t k = 0; k < COUNT_OF(ends); k++) {
            *ends[k] = api_number(run, *ends[k]);
            if (*ends[k] != HOST && run->lost[*ends[k]].cause != CAUSE_NONE) {
                *error = run->lost[*ends[k]];
            }
        }
    }
    return error->cause == CAUSE_NONE;
}

/* Makes the job ask for half as much memory, if it may, and starts it afresh. */
static bool shrink(const Run *run, Job *job) {
    if (job->layout.slots > 1 && job->flow_count == 1) {
        job->copies = job->layout.slots /= 2;
    } else if (job->may_shrink && job->layout.bytes / 2 >= SHRINK_FLOOR_BYTES) {
        job->layout.bytes /= 2;
    } else {
        return false;
    }
    plan_restart(run->plan, job);
    return true;
}

/* What failed once while starting or opening would cost every later path the same wait. */
static void handle_error(Run *run, Job *job, const Error *error) {
    const Step step = run->worker->step;
    if (error->cause == CAUSE_STOPPED) {
        run->halted = *error;
        job->done = true;
        if (job->sampling.samples > 0) {
            return;
        }
    } else if (step.kind == STEP_STARTING) {
        run->halted = *error;
    } else if (step.kind == STEP_OPENING && step.device >= 0 && step.device < DEVICE_MAX) {
        run->lost[step.device] = *error;
    } else if (error->cause == CAUSE_NO_ROOM && shrink(run, job)) {
        return;
    }
    fail_job(run, job, error);
}

static double figure_of(Metric figure, const FlowSample *flow) {
    switch (figure) {
    case METRIC_COPY_TIME:
        return flow->seconds_per_copy * GIGA;
    case METRIC_QUEUE_TIME:
        return flow->queueing_seconds_per_copy * GIGA;
    case METRIC_CHASE_TIME:
        return flow->seconds_per_copy * GIGA / CHASE_STEPS;
    default:
        return flow->rate;
    }
}

static void record_flow(const Run *run, const Job *job, const FlowSample *flow, Result *result) {
    const double figure = figure_of(result->path.mode.figure, flow);
    Error error = {0};
    if (flow->corruption[0] != '\0') {
        error_set(&error, CAUSE_CORRUPT, "%s", flow->corruption);
    } else if (flow->route != result->path.flow.route && job->route_is_fixed) {
        error_set(&error, CAUSE_UNSUPPORTED, "these GPUs cannot reach each other's memory in this way");
    } else if (isnan(figure)) {
        error_set(&error, CAUSE_UNSUPPORTED, "the CPU makes this copy itself, so nothing is queued");
    }
    if (!job->route_is_fixed) {
        result->path.flow.route = flow->route;
    }
    result->details = flow->details;
    result->details.host_clock |= result->path.mode.figure == METRIC_QUEUE_TIME;

    result->verified = run->plan->verify;
    if (error.cause != CAUSE_NONE) {
        result_fail(result, &error);
    } else if (job->sampling.warm && !run->sample.is_trial) {
        *APPEND(result->samples, result->sample_count) = figure;
    }
}

static double repeats_for(double lead) {
    return floor(lead / EVEN_ENOUGH) + 1;
}

/* A flow that ends long before another would leave it the link, so it is given more copies. Returns whether
 * anything changed. */
static bool even_out(const Run *run, const Job *job) {
    if (job->flow_count == 1 || job->until_last_ends) {
        return false;
    }
    if (run->order.rehearsal) {
        return true; /* one flow may have paid for the driver's loading */
    }
    double slowest = INFINITY;
    double fastest = 0;
    for (uint32_t i = 0; i < job->flow_count; i++) {
        slowest = MIN(slowest, run->sample.flows[i].rate);
        fastest = MAX(fastest, run->sample.flows[i].rate);
    }
    /* Where the fastest cannot be given enough, the slowest is given fewer. */
    const uint32_t most = MAX(EVENED_COPIES_MAX, job->copies);
    const uint32_t affordable = (uint32_t)(most / repeats_for(fastest / slowest)) / MARK_MAX * MARK_MAX;
    const uint32_t fewest =
        fastest / slowest < EVEN_ENOUGH ? job->copies : MIN(MAX(affordable, MARK_MAX), job->copies);
    bool changed = false;
    for (uint32_t i = 0; i < job->flow_count; i++) {
        const uint32_t copies =
            (uint32_t)MIN(fewest * repeats_for(run->sample.flows[i].rate / slowest), most);
        Result *const result = result_of(run, job, i);
        changed = changed || copies != result->copies;
        result->copies = copies;
    }
    return changed;
}

/* What a step gets more time for. A default size fits the time-out, but many GPUs' host buffers may not. */
static double bytes_to_wait_for(const Run *run, const Job *job) {
    if (!job->may_shrink) {
        return (double)job->layout.bytes * job->copies * job->flow_count;
    }
    const bool pins = flow_touches_host(&result_of(run, job, 0)->path.flow);
    return pins ? (double)layout_span(job->layout) * (job->flow_count - 1) : 0;
}

static void take_sample(Run *run, Job *job) {
    Error error;
    if (!write_order(run, job, &error)) {
        job->done = true;
        if (error.cause != CAUSE_STOPPED || job->sampling.samples == 0) {
            fail_job(run, job, &error);
        }
        return;
    }
    const double extra_seconds = floor(bytes_to_wait_for(run, job) / SLOWEST_BYTES_PER_SECOND);
    const double start = os_now();
    if (!worker_sample(run->worker, &run->order, extra_seconds, &run->sample, &error)) {
        handle_error(run, job, &error);
        return;
    }
    job->done = true;
    for (uint32_t i = 0; i < job->result_count; i++) {
        Result *const result = result_of(run, job, i);
        record_flow(run, job, &run->sample.flows[i % job->flow_count], result);
        job->done = job->done && !result_is_ok(result);
    }
    if (run->sample.is_trial) {
        return;
    }
    if (job->sampling.warm) {
        sampling_add_sample(&job->sampling, os_now() - start);
        const double gigabytes = (double)job->layout.bytes * job->copies * job->flow_count / GIGA;
        *APPEND(job->totals, job->total_count) =
            job->until_last_ends ? gigabytes / run->sample.seconds : run->sample.total;
    } else {
        sampling_add_warm_up(&job->sampling, run->sample.total, run->sample.seconds, even_out(run, job));
    }
}

/* The widest among the job's figures; a fixed duration has no use for it, and may have very many samples. */
static double job_spread(const Run *run, const Job *job) {
    double spread = 0;
    for (uint32_t i = 0; i < job->flow_count && run->plan->rule.duration == 0; i++) {
        const Result *const result = result_of(run, job, i);
        const Summary summary = summarise(result->samples, result->sample_count);
        spread = result_is_ok(result) ? MAX(spread, summary_spread(&summary)) : spread;
    }
    return spread;
}

static bool crosses_pcie(const Report *report, const Flow *flow) {
    return flow_touches_host(flow) ||
           (flow->from != flow->to &&
            (flow->route == ROUTE_STAGED || nvlink_limit(report, flow->from, flow->to) == 0));
}

static void take_round(Run *run, Job *job) {
    const StopRule *const rule = &run->plan->rule;
    const Path *const path = &result_of(run, job, 0)->path;
    const double others = run->done - stop_rule_progress(rule, &job->sampling);
    run->worker->activity =
        label("%s %s, %s", api_titles[path->mode.api],
              job->flow_count > 1 ? traffic_names[path->mode.traffic] : flow_name(&path->flow).text,
              method_names[path->mode.method]);
    while (!job->done && !stop_rule_round_is_over(rule, &job->sampling)) {
        run->worker->done =
            (others + stop_rule_progress(rule, &job->sampling)) / (double)run->plan->job_count;
        take_sample(run, job);
    }
    sampling_end_round(&job->sampling, job_spread(run, job));
    job->done = job->done || stop_rule_is_met(rule, &job->sampling);
    run->done = others + (job->done ? 1 : stop_rule_progress(rule, &job->sampling));
    for (uint32_t i = 0; i < job->flow_count && job->sampling.samples > 0 && path->mode.figure == METRIC_RATE;
         i++) {
        const Flow *const flow = &result_of(run, job, i)->path.flow;
        const End ends[] = {flow->from, flow->to};
        for (size_t k = 0; k < COUNT_OF(ends); k++) {
            if (ends[k] != HOST && crosses_pcie(run->session->report, flow)) {
                vitals_read_loaded(run->session, ends[k]);
            }
        }
    }
}

static uint64_t footprint(const Job *job) {
    return layout_span(job->layout) * job->flow_count;
}

static int compare_largest_first(const void *a, const void *b) {
    const Job *const left = *(Job *const *)a;
    const Job *const right = *(Job *const *)b;
    if (footprint(left) != footprint(right)) {
        return footprint(left) > footprint(right) ? -1 : 1;
    }
    return left < right ? -1 : left > right;
}

/* The largest go first, so that buffers are allocated once. */
static void measure_api(Run *run, Api api) {
    Job **const jobs = allocate(run->plan->job_count, sizeof(Job *));
    size_t count = 0;
    for (size_t i = 0; i < run->plan->job_count; i++) {
        Job *const job = &run->plan->jobs[i];
        if (result_of(run, job, 0)->path.mode.api == api && !job->done) {
            jobs[count++] = job;
        }
    }
    qsort(jobs, count, sizeof(Job *), compare_largest_first);
    /* Another API's worker may be holding memory that this one needs. */
    for (Api other = 0; other < API_COUNT && count > 0; other++) {
        if (other != api && run->session->workers[other].step.kind != STEP_STARTING) {
            worker_close(&run->session->workers[other]);
        }
    }
    while (count > 0) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            take_round(run, jobs[i]);
            jobs[kept] = jobs[i];
            kept += !jobs[i]->done;
        }
        count = kept;
    }
    free(jobs);
}

static void conclude(const Run *run, const Job *job) {
    bool whole = result_of(run, job, 0)->group != 0;
    for (uint32_t i = 0; i < job->result_count; i++) {
        whole = whole && result_is_ok(result_of(run, job, i));
    }
    const double total = whole ? summarise(job->totals, job->total_count).median : NAN;
    for (uint32_t i = 0; i < job->result_count; i++) {
        Result *const result = result_of(run, job, i);
        result->summary = summarise(result->samples, result_is_ok(result) ? result->sample_count : 0);
        result->total = total;
        result->cached = plan_may_be_cached(run->session->report, &run->session->shape, result, job->layout);
    }
}

void session_measure(Session *session, Plan *plan) {
    Run *const run = allocate(1, sizeof *run);
    for (Api api = 0; api < API_COUNT; api++) {
        *run = (Run){.session = session, .plan = plan, .worker = &session->workers[api], .done = run->done};
        measure_api(run, api);
    }
    for (size_t i = 0; i < plan->job_count; i++) {
        conclude(run, &plan->jobs[i]);
    }
    vitals_read_gains(session);
    free(run);
}
