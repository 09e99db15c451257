/* Transfers as a benchmark: asking a worker for each sample, and turning its replies into results. */
#include "bench/transfer/check_plan.h"
#include "bench/transfer/paths.h"
#include "bench/transfer/transfer.h"
#include "model/limits.h"

#include <math.h>

/* Below this a default buffer would measure the cost of starting a copy rather than a rate. */
#define SHRINK_FLOOR_BYTES MIB
/* A step may take a second longer for each this many bytes that the user asked for: pinning memory, or
 * reading it uncached, is that slow on some hosts. */
#define SLOWEST_BYTES_PER_SECOND 200e6

/* A flow up to this many times slower than another still passes two of its four marks while both run. */
#define EVEN_ENOUGH 2.0
/* Enough for Gen1 x4 beside Gen5 x16, and few enough for a driver to queue without blocking. */
#define EVENED_COPIES_MAX 256

static uint32_t apis(const RunRequest *request) {
    return request->command == RUN_CHECK ? check_apis(request) : UINT32_MAX;
}

static bool uses_one_lane(const RunRequest *request) {
    return request->command == RUN_BANDWIDTH && (request->traffics & ~BIT(TRAFFIC_ALONE)) == 0 &&
           (request->memories & BIT(MEMORY_PIPELINED)) == 0;
}

static void plan_first(Plan *plan, const RunRequest *request) {
    if (request->command == RUN_CHECK) {
        check_plan_paths(plan, request);
    } else {
        transfer_plan_request(&(TransferPlanner){.plan = plan}, request);
    }
}

static void plan_more(Plan *plan, const RunRequest *request) {
    if (request->command == RUN_CHECK) {
        check_plan_more(plan, request);
    }
}

static void conclude(Plan *plan, const RunRequest *request) {
    if (request->command != RUN_CHECK) {
        transfer_report_unmet(plan->report, request);
    }
}

/* The bytes that earn a step more time. A default size fits the time-out, but many GPUs' host buffers may
 * not. */
static double bytes_to_wait_for(const TransferJob *job) {
    if (!job->may_shrink) {
        return (double)job->layout.bytes * job->copies * job->flow_count;
    }
    const bool pins = flow_touches_host(&transfer_job_result(job, 0)->path.flow);
    return pins ? (double)layout_span(job->layout) * (job->flow_count - 1) : 0;
}

static void prepare(const Plan *plan, Job *base) {
    const TransferJob *const job = (TransferJob *)base;
    TransferParams *const params = base->params;
    params->layout = job->layout;
    params->rehearsal = base->sampling.warm_ups == 0;
    /* A job that has been restarted begins again with even copies, and perhaps a smaller size. */
    for (size_t i = 0; i < base->result_count && params->rehearsal; i++) {
        transfer_job_result(job, i)->path.bytes = job->layout.bytes;
        transfer_job_result(job, i)->copies = job->copies;
    }
    params->flow_count = 0;
    for (uint32_t i = 0; i < job->flow_count; i++) {
        const TransferResult *const result = transfer_job_result(job, i);
        const Flow *const flow = &result->path.flow;
        *APPEND(params->flows, params->flow_count) =
            (FlowParams){.from = endpoint_ordinal(plan->report, params->mode.api, flow->from),
                         .to = endpoint_ordinal(plan->report, params->mode.api, flow->to),
                         .initiator = endpoint_ordinal(plan->report, params->mode.api, flow->initiator),
                         .route = flow->route,
                         .numa_node = flow->numa_node,
                         .copies = result->copies};
    }
    base->extra_seconds = floor(bytes_to_wait_for(job) / SLOWEST_BYTES_PER_SECOND);
}

static bool run(WorkerContext *worker, const void *params, void *reply, Error *error) {
    return transfer_take_sample(worker, params, reply, error);
}

static double figure_of(Metric metric, const FlowSample *flow) {
    switch (metric) {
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

static void record_flow(const TransferJob *job, const FlowSample *flow, bool counts, TransferResult *result) {
    const double figure = figure_of(result->path.mode.metric, flow);
    Error error = {0};
    if (flow->corruption[0] != '\0') {
        error_set(&error, CAUSE_CORRUPT, "%s", flow->corruption);
    } else if (flow->route != result->path.flow.route && job->options.route_is_fixed) {
        error_set(&error, CAUSE_UNSUPPORTED, "these GPUs cannot reach each other's memory in this way");
    } else if (isnan(figure)) {
        error_set(&error, CAUSE_UNSUPPORTED, "the CPU makes this copy itself, so nothing is queued");
    }
    if (!job->options.route_is_fixed) {
        result->path.flow.route = flow->route;
    }
    result->details = flow->details;
    result->details.host_clock |= result->path.mode.metric == METRIC_QUEUE_TIME;
    result->verified = ((const TransferParams *)job->base.params)->verify;
    if (error.cause != CAUSE_NONE) {
        result_fail(&result->base, &error);
    } else if (counts) {
        result_add_sample(&result->base, figure);
    }
}

static double repeats_for(double lead) {
    return floor(lead / EVEN_ENOUGH) + 1;
}

/* A flow that ends long before another would leave it the link, so it is given more copies. Returns whether
 * the next sample may differ. */
static bool even_out(const TransferJob *job, const TransferSample *sample) {
    if (job->flow_count == 1 || job->options.until_last_ends) {
        return false;
    }
    if (job->base.sampling.warm_ups == 0) {
        return true; /* one flow may have paid for the driver's loading */
    }
    double slowest = INFINITY;
    double fastest = 0;
    FOR_EACH(flow, sample->flows, sample->flow_count) {
        slowest = MIN(slowest, flow->rate);
        fastest = MAX(fastest, flow->rate);
    }
    /* If the fastest flow would exceed the cap on copies, reduce the slowest flow's copies. */
    const uint32_t most = MAX(EVENED_COPIES_MAX, job->copies);
    const uint32_t affordable = (uint32_t)(most / repeats_for(fastest / slowest)) / MARK_MAX * MARK_MAX;
    const uint32_t fewest =
        fastest / slowest < EVEN_ENOUGH ? job->copies : MIN(MAX(affordable, MARK_MAX), job->copies);
    bool changed = false;
    for (uint32_t i = 0; i < job->flow_count; i++) {
        const uint32_t copies = (uint32_t)MIN(fewest * repeats_for(sample->flows[i].rate / slowest), most);
        TransferResult *const result = transfer_job_result(job, i);
        changed = changed || copies != result->copies;
        result->copies = copies;
    }
    return changed;
}

static void record(Job *base, const Rank *rank, void *reply, double seconds) {
    (void)rank;
    const TransferJob *const job = (TransferJob *)base;
    const TransferSample *const sample = reply;
    if (sample->flow_count != job->flow_count) {
        FOR_EACH(result, base->results, base->result_count) {
            result_fail(*result, &(Error){CAUSE_FAILED, 0, "the worker's reply is damaged"});
        }
        return;
    }
    const bool counts = base->sampling.warm && !sample->is_trial;
    for (size_t i = 0; i < base->result_count; i++) {
        record_flow(job, &sample->flows[i % job->flow_count], counts, transfer_job_result(job, i));
    }
    if (counts) {
        sampling_add_sample(&base->sampling, seconds);
        const double gigabytes = (double)job->layout.bytes * job->copies * job->flow_count / GIGA;
        *APPEND(base->totals, base->total_count) =
            job->options.until_last_ends ? gigabytes / sample->seconds : sample->total;
    } else if (!sample->is_trial) {
        sampling_add_warm_up(&base->sampling, sample->total, sample->seconds, even_out(job, sample));
    }
}

static bool loads_link(const Plan *plan, const Job *base, Endpoint gpu) {
    const TransferJob *const job = (const TransferJob *)base;
    bool loads = false;
    for (uint32_t i = 0; i < job->flow_count && !loads; i++) {
        const Path *const path = &transfer_job_result(job, i)->path;
        const Flow *const flow = &path->flow;
        loads = path->mode.metric == METRIC_RATE &&
                (same_endpoint(flow->from, gpu) || same_endpoint(flow->to, gpu)) &&
                (flow_touches_host(flow) ||
                 (flow_kind(flow) == PATH_PEER &&
                  (flow->route == ROUTE_STAGED || nvlink_limit(plan->report, flow->from, flow->to) == 0)));
    }
    return loads;
}

/* Halves the number of slots, or else the size. */
static bool shrink(Job *base) {
    TransferJob *const job = (TransferJob *)base;
    if (job->layout.slots > 1 && job->flow_count == 1) {
        job->copies = job->layout.slots /= 2;
    } else if (job->may_shrink && job->layout.bytes / 2 >= SHRINK_FLOOR_BYTES) {
        job->layout.bytes /= 2;
    } else {
        return false;
    }
    base->footprint = layout_span(job->layout) * job->flow_count;
    return true;
}

static void finish(const Plan *plan, Job *base) {
    const TransferJob *const job = (TransferJob *)base;
    bool has_total = transfer_job_result(job, 0)->group != 0;
    FOR_EACH(result, base->results, base->result_count) {
        has_total = has_total && result_is_ok(*result);
    }
    const double total = has_total ? summarise(base->totals, base->total_count).median : NAN;
    for (size_t i = 0; i < base->result_count; i++) {
        TransferResult *const result = transfer_job_result(job, i);
        result->total = total;
        result->cached = transfer_may_be_cached(plan, &result->path, job->layout);
    }
}

const Benchmark transfer_benchmark = {.name = "transfer",
                                      .commands = BIT(RUN_BANDWIDTH) | BIT(RUN_CHECK),
                                      .kind = &transfer_kind,
                                      .params = &transfer_params_fields,
                                      .plan = plan_first,
                                      .run = run,
                                      .apis = apis,
                                      .uses_one_lane = uses_one_lane,
                                      .plan_more = plan_more,
                                      .conclude = conclude,
                                      .job_size = sizeof(TransferJob),
                                      .reply = &transfer_sample_fields,
                                      .prepare = prepare,
                                      .record = record,
                                      .loads_link = loads_link,
                                      .shrink = shrink,
                                      .finish = finish};
