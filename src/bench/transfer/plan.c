#include "bench/transfer/plan.h"

/* Lasts 0.6 ms on Gen5 x16, so that the few microseconds of starting and ending cost about 0.5%. */
#define HOST_LINK_BYTES (32 * MIB)
/* A pipeline needs several chunks of a good size for each of its threads. */
#define PIPELINED_BYTES (256 * MIB)
/* Multiples of the last cache. Within a GPU the rate still climbs at 10 times, as the copy's ramps fade. */
#define LOCAL_CACHES 64
#define LOCAL_MAX_BYTES (4 * GIB)
/* Without kernels, every sample crosses the host link three times to be written and checked. */
#define NO_KERNELS_LOCAL_MAX_BYTES (512 * MIB)
#define PEER_CACHES 16
#define PEER_MAX_BYTES (512 * MIB)
/* One core's memcpy is part of every default run, so it is kept short. Its source starts uncached. */
#define CPU_COPY_CACHES 2
#define CPU_COPY_MAX_BYTES (128 * MIB)
#define CPU_CACHES 4
#define CPU_MAX_BYTES GIB
#define CPU_MIN_BYTES (64 * MIB)
/* One to copy, one for a driver to shut down on, and two to spare so that the system keeps them apart. */
#define OVERLAP_MIN_CORES 4

/* A software device runs shaders at under 1 GB/s, and nobody is waiting for its figures. */
#define SOFTWARE_BYTES (8 * MIB)

#define SMALL_COPY_BYTES 16
/* Larger than any L1, and within one huge page so that address translation stays out of it. */
#define CHASE_BYTES (2 * MIB)
#define CHASE_LAUNCHES 4
/* Enough of the smallest copies to dwarf the clock's resolution. */
#define COPIES_MAX 64
/* Past this, the copies of a flow that runs with others reuse their buffers rather than take more memory. */
#define GROUP_SPAN_MAX_BYTES (256 * MIB)

/* Only CUDA tells the cache's size. Large cards have up to 1/200 of their memory as cache. */
static uint64_t cache_bytes(const Device *device) {
    if (device->cache_bytes > 0) {
        return device->cache_bytes;
    }
    return device->integrated ? 4 * MIB : CLAMP(device->memory_bytes / 256, 4 * MIB, LARGEST_CACHE_BYTES);
}

static uint64_t power_of_two_from(uint64_t bytes, uint64_t most) {
    uint64_t power = MIB;
    while (power < bytes && power < most) {
        power *= 2;
    }
    return power;
}

static uint64_t cpu_cache_bytes(const CpuLayout *cpus, TransferMode mode) {
    return mode.traffic == TRAFFIC_ALL ? cpus->total_cache_bytes : cpus->cache_bytes;
}

/* How much one sample should move. */
static uint64_t sample_bytes(const Plan *plan, TransferMode mode, const Flow *flow) {
    if (mode.api == API_CPU) {
        const bool brief = mode.operation == OPERATION_COPY && mode.traffic == TRAFFIC_ALONE;
        const uint64_t wanted =
            cpu_cache_bytes(&plan->cpu_layout, mode) * (brief ? CPU_COPY_CACHES : CPU_CACHES);
        return power_of_two_from(MAX(wanted, CPU_MIN_BYTES), brief ? CPU_COPY_MAX_BYTES : CPU_MAX_BYTES);
    }
    if (report_device(plan->report, flow->initiator)->software) {
        return SOFTWARE_BYTES;
    }
    if (flow_touches_host(flow)) {
        if (report_device(plan->report, flow->initiator)->links.chip_to_chip) {
            return PEER_MAX_BYTES;
        }
        return mode.memory == MEMORY_PIPELINED ? PIPELINED_BYTES : HOST_LINK_BYTES;
    }
    const Device *const devices = plan->report->devices;
    const uint64_t cache =
        MAX(cache_bytes(&devices[flow->from.index]), cache_bytes(&devices[flow->to.index]));
    return same_endpoint(flow->from, flow->to)
               ? power_of_two_from(cache * LOCAL_CACHES, api_can(mode.api, API_HAS_KERNELS)
                                                             ? LOCAL_MAX_BYTES
                                                             : NO_KERNELS_LOCAL_MAX_BYTES)
               : power_of_two_from(cache * PEER_CACHES, PEER_MAX_BYTES);
}

static void lay_out(const TransferPlanner *planner, TransferMode mode, const Flow *flows, TransferJob *job) {
    const JobOptions options = job->options;
    const bool together = job->flow_count > 1;
    /* Flows that run together need a copy for each mark, and make them half the size. */
    const uint64_t ample = sample_bytes(planner->plan, mode, flows);
    const uint64_t lone = planner->largest_default > 0 ? MIN(ample, planner->largest_default) : ample;
    const uint64_t span = together ? lone * MARK_MAX / 2 : ample;
    const uint32_t fewest = together ? MARK_MAX : 1;
    uint64_t bytes = mode.metric == METRIC_COPY_TIME   ? SMALL_COPY_BYTES
                     : together && options.copies == 0 ? span / fewest
                                                       : lone;
    bytes = options.bytes > 0 ? options.bytes : bytes;
    job->may_shrink = options.bytes == 0;
    job->copies = (uint32_t)CLAMP(span / bytes, fewest, COPIES_MAX) / fewest * fewest;
    job->layout = (Layout){bytes, (uint32_t)CLAMP(MAX(span, GROUP_SPAN_MAX_BYTES) / bytes, 1, job->copies)};
    if (mode.metric == METRIC_CHASE_TIME) {
        job->copies = CHASE_LAUNCHES;
        job->layout = (Layout){CHASE_BYTES, 1};
        job->may_shrink = false;
    } else if (options.copies > 0) {
        job->copies = options.copies;
        job->layout.slots = 1;
    } else if (mode.memory == MEMORY_ALIASED) {
        job->layout.slots = 1;
    }
}

static bool lacks_access(const Report *report, Api api, const Flow *flow) {
    const Endpoint other = same_endpoint(flow->initiator, flow->from) ? flow->to : flow->from;
    return flow_kind(flow) == PATH_PEER &&
           !device_reaches(report_device(report, flow->initiator), report_device(report, other), api);
}

static bool lacks_method(TransferMode mode) {
    return mode.method == METHOD_TMA && !api_can(mode.api, API_RUNS_PTX);
}

/* Only one core's copy leaves others idle. A GPU whose memory is the host's would free gigabytes of it
 * meanwhile. */
static bool overlaps_exits(const Plan *plan, TransferMode mode, const TransferJob *job) {
    bool overlaps = mode.api == API_CPU && mode.traffic == TRAFFIC_ALONE && job->may_shrink &&
                    plan->cpu_layout.cores >= OVERLAP_MIN_CORES;
    FOR_EACH_DEVICE(device, plan->report) {
        overlaps = overlaps && !device->integrated && !device->software;
    }
    return overlaps;
}

static void add_gpus(Job *job, const Flow *flow) {
    const Endpoint endpoints[] = {flow->from, flow->to, flow->initiator};
    FOR_EACH(endpoint, endpoints, COUNT_OF(endpoints)) {
        *APPEND(job->gpus, job->gpu_count) = *endpoint;
    }
}

static void add_results(Plan *plan, TransferJob *job, TransferMode mode, const Flow *flows) {
    const uint32_t group = mode.traffic != TRAFFIC_ALONE && mode.api != API_CPU ? ++plan->group_count : 0;
    for (size_t i = 0; i < job->flow_count + job->base.side_result_count; i++) {
        Path path = {mode, flows[i % job->flow_count], job->layout.bytes};
        path.mode.metric = i < job->flow_count ? mode.metric : METRIC_QUEUE_TIME;
        TransferResult *const result = report_add_transfer(plan->report, &path);
        result->copies = job->copies;
        result->group = group;
        job_add_result(&job->base, &result->base);
        if (lacks_method(mode)) {
            result_fail(&result->base, &(Error){CAUSE_UNSUPPORTED, 0, "only CUDA can use TMA"});
        } else if (job->base.done) {
            result_fail(&result->base, &(Error){CAUSE_UNSUPPORTED, 0, "no peer access"});
        }
    }
}

TransferJob *transfer_plan_add(const TransferPlanner *planner, TransferMode mode, const Flow *flows,
                               uint32_t flow_count, JobOptions options) {
    Job *const base = plan_add_job(planner->plan, &transfer_benchmark, NULL, mode.api, NO_ENDPOINT);
    TransferJob *const job = (TransferJob *)base;
    job->options = options;
    job->flow_count = flow_count;
    lay_out(planner, mode, flows, job);

    TransferParams *const params = base->params;
    params->mode = mode;
    params->timing_mode = planner->timing_mode;
    params->starts_cold = options.starts_cold;
    params->verify = planner->verify;
    params->frugal = job->may_shrink;
    base->passes = 0;
    base->rule = planner->rule;
    base->stage = mode.api;
    base->overlaps_exits = overlaps_exits(planner->plan, mode, job);
    base->footprint = layout_span(job->layout) * flow_count;
    base->side_result_count = mode.metric == METRIC_COPY_TIME ? flow_count : 0;
    base->activity = label("%s %s, %s", api_titles[mode.api],
                           flow_count > 1 ? traffic_names[mode.traffic] : flow_name(flows).text,
                           method_names[mode.method]);
    base->done |= lacks_method(mode);
    FOR_EACH(flow, flows, flow_count) {
        add_gpus(base, flow);
        base->done |= flow->route == ROUTE_DIRECT && lacks_access(planner->plan->report, mode.api, flow);
    }
    add_results(planner->plan, job, mode, flows);
    return job;
}

Flow transfer_plan_flow_by(const TransferPlanner *planner, Api api, Flow flow, Endpoint initiator) {
    const Report *const report = planner->plan->report;
    const CpuLayout *const cpus = &planner->plan->cpu_layout;
    flow.initiator = initiator;
    const bool is_avoided = planner->avoids_peer_access && flow_kind(&flow) == PATH_PEER;
    flow.route = is_avoided || lacks_access(report, api, &flow) ? ROUTE_STAGED : ROUTE_DIRECT;
    if (flow_touches_host(&flow)) {
        const int32_t node =
            is_host(initiator) ? cpus->home_node : report_device(report, initiator)->numa_node;
        flow.numa_node = !cpus->inherits_policy && cpu_layout_has_node(cpus, node) ? node : NO_NODE;
    }
    return flow;
}

Flow transfer_plan_flow(const TransferPlanner *planner, Api api, Endpoint from, Endpoint to) {
    return transfer_plan_flow_by(planner, api, (Flow){.from = from, .to = to, .numa_node = NO_NODE},
                                 is_gpu(from) ? from : to);
}

bool transfer_may_be_cached(const Plan *plan, const Path *path, Layout layout) {
    const uint64_t touched = layout.bytes * layout.slots * (path->mode.operation == OPERATION_COPY ? 2 : 1);
    if (path->mode.metric != METRIC_RATE) {
        return false;
    }
    if (path->mode.api == API_CPU || report_device(plan->report, path->flow.initiator)->software) {
        return touched <= cpu_cache_bytes(&plan->cpu_layout, path->mode);
    }
    /* The pattern was written just before, so a GPU's cache starts out holding part of the data. */
    return flow_kind(&path->flow) == PATH_WITHIN_GPU &&
           touched <= 4 * cache_bytes(report_device(plan->report, path->flow.from));
}
