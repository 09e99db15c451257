#include "bench/transfer/plan.h"

#include <math.h>
#include <stdlib.h>

/* Lasts 0.6 ms on Gen5 x16, so that the few microseconds of starting and ending cost about 0.5%. */
#define HOST_LINK_BYTES (32 * MIB)
/* A pipeline needs several chunks of a good size for each of its threads. */
#define PIPELINED_BYTES (256 * MIB)
/* Multiples of the last cache. Within a GPU the rate still climbs at 10 times, as the copy's ramps fade. */
#define LOCAL_CACHES 64
#define LOCAL_MAX_BYTES (4 * GIB)
/* Without shaders, every sample crosses the host link three times to be written and checked. */
#define D3D12_LOCAL_MAX_BYTES (512 * MIB)
#define PEER_CACHES 16
#define PEER_MAX_BYTES (512 * MIB)
/* One core's memcpy is part of every default run, so it is kept short; its source starts outside the cache.
 */
#define CPU_COPY_CACHES 2
#define CPU_COPY_MAX_BYTES (128 * MIB)
#define CPU_CACHES 4
#define CPU_MAX_BYTES GIB
#define CPU_MIN_BYTES (64 * MIB)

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

static uint64_t cpu_cache_bytes(const CpuLayout *shape, TransferMode mode) {
    return mode.traffic == TRAFFIC_ALL ? shape->total_cache_bytes : shape->cache_bytes;
}

/* How much one sample should move. */
static uint64_t sample_bytes(const Plan *plan, TransferMode mode, const Flow *flow) {
    if (mode.api == API_CPU) {
        const bool brief = mode.operation == OPERATION_COPY && mode.traffic == TRAFFIC_ALONE;
        const uint64_t wanted = cpu_cache_bytes(plan->shape, mode) * (brief ? CPU_COPY_CACHES : CPU_CACHES);
        return power_of_two_from(MAX(wanted, CPU_MIN_BYTES), brief ? CPU_COPY_MAX_BYTES : CPU_MAX_BYTES);
    }
    if (plan->report->devices[flow->initiator].software) {
        return SOFTWARE_BYTES;
    }
    if (flow_touches_host(flow)) {
        if (plan->report->devices[flow->initiator].links.chip_to_chip) {
            return PEER_MAX_BYTES;
        }
        return mode.memory == MEMORY_PIPELINED ? PIPELINED_BYTES : HOST_LINK_BYTES;
    }
    const Device *const devices = plan->report->devices;
    const uint64_t cache = MAX(cache_bytes(&devices[flow->from]), cache_bytes(&devices[flow->to]));
    return flow->from == flow->to
               ? power_of_two_from(cache * LOCAL_CACHES,
                                   mode.api == API_D3D12 ? D3D12_LOCAL_MAX_BYTES : LOCAL_MAX_BYTES)
               : power_of_two_from(cache * PEER_CACHES, PEER_MAX_BYTES);
}

static void lay_out(const Plan *plan, TransferMode mode, const Flow *flows, JobOptions job_options,
                    Job *job) {
    const bool together = job->flow_count > 1;
    /* Flows that run together need a copy for each mark, and make them half the size. */
    const uint64_t ample = sample_bytes(plan, mode, flows);
    const uint64_t lone = plan->largest_default > 0 ? MIN(ample, plan->largest_default) : ample;
    const uint64_t span = together ? lone * MARK_MAX / 2 : ample;
    const uint32_t fewest = together ? MARK_MAX : 1;
    uint64_t bytes = mode.figure == METRIC_COPY_TIME       ? SMALL_COPY_BYTES
                     : together && job_options.copies == 0 ? span / fewest
                                                           : lone;
    bytes = job_options.bytes > 0 ? job_options.bytes : bytes;
    job->may_shrink = job_options.bytes == 0;
    job->copies = (uint32_t)CLAMP(span / bytes, fewest, COPIES_MAX) / fewest * fewest;
    job->layout = (Layout){bytes, (uint32_t)CLAMP(MAX(span, GROUP_SPAN_MAX_BYTES) / bytes, 1, job->copies)};
    if (mode.figure == METRIC_CHASE_TIME) {
        job->copies = CHASE_LAUNCHES;
        job->layout = (Layout){CHASE_BYTES, 1};
        job->may_shrink = false;
    } else if (job_options.copies > 0) {
        job->copies = job_options.copies;
        job->layout.slots = 1;
    }
}

static bool lacks_access(const Plan *plan, Api api, const Flow *flow) {
    const End other = flow->initiator == flow->from ? flow->to : flow->from;
    return flow_kind(flow) == PATH_PEER &&
           !device_reaches(&plan->report->devices[flow->initiator], &plan->report->devices[other], api);
}

size_t plan_add(Plan *plan, TransferMode mode, const Flow *flows, uint32_t flow_count,
                JobOptions job_options) {
    Report *const report = plan->report;
    Job *const job = APPEND(plan->jobs, plan->job_count);

    job->first_result = report->result_count;
    job->flow_count = flow_count;
    job->result_count = flow_count * (mode.figure == METRIC_COPY_TIME ? 2 : 1);
    job->route_is_fixed = job_options.route_is_fixed;
    job->until_last_ends = job_options.until_last_ends;
    lay_out(plan, mode, flows, job_options, job);
    for (uint32_t i = 0; i < flow_count; i++) {
        job->done = job->done || (flows[i].route == ROUTE_DIRECT && lacks_access(plan, mode.api, &flows[i]));
    }
    const uint32_t group = mode.traffic != TRAFFIC_ALONE && mode.api != API_CPU ? ++plan->group_count : 0;
    for (uint32_t i = 0; i < job->result_count; i++) {
        Result *const result = APPEND(report->results, report->result_count);
        *result = (Result){.path = {mode, flows[i % flow_count], job->layout.bytes},
                           .details = transfer_details_blank(),
                           .copies = job->copies,
                           .summary = summarise(NULL, 0),
                           .limit = NAN,
                           .group = group,
                           .total = NAN};
        if (i >= flow_count) {
            result->path.mode.figure = METRIC_QUEUE_TIME;
        }
        if (job->done) {
            result_fail(result, &(Error){CAUSE_UNSUPPORTED, 0, "no peer access"});
        }
    }
    return job->first_result;
}

void plan_restart(const Plan *plan, Job *job) {
    job->sampling = (SamplingState){0};
    job->done = false;
    job->total_count = 0;
    for (uint32_t i = 0; i < job->result_count; i++) {
        Result *const result = &plan->report->results[job->first_result + i];
        result->path.bytes = job->layout.bytes;
        result->copies = job->copies;
        result->sample_count = 0;
    }
}

void plan_free(Plan *plan) {
    for (size_t i = 0; i < plan->job_count; i++) {
        free(plan->jobs[i].totals);
    }
    free(plan->jobs);
}

Flow plan_flow_by(const Plan *plan, Api api, Flow flow, End initiator) {
    flow.initiator = initiator;
    const bool shunned = plan->shuns_peer_access && flow_kind(&flow) == PATH_PEER;
    flow.route = shunned || lacks_access(plan, api, &flow) ? ROUTE_STAGED : ROUTE_DIRECT;
    if (flow_touches_host(&flow)) {
        const int32_t node =
            initiator == HOST ? plan->shape->home_node : plan->report->devices[initiator].numa_node;
        flow.numa_node =
            !plan->shape->inherits_policy && cpu_layout_has_node(plan->shape, node) ? node : NO_NODE;
    }
    return flow;
}

Flow plan_flow(const Plan *plan, Api api, End from, End to) {
    return plan_flow_by(plan, api, (Flow){.from = from, .to = to, .numa_node = NO_NODE},
                        from != HOST ? from : to);
}

bool plan_may_be_cached(const Report *report, const CpuLayout *shape, const Result *result, Layout layout) {
    const Path *const path = &result->path;
    const uint64_t touched = layout.bytes * layout.slots * (path->mode.operation == OPERATION_COPY ? 2 : 1);
    if (path->mode.figure != METRIC_RATE) {
        return false;
    }
    if (path->mode.api == API_CPU || report->devices[path->flow.initiator].software) {
        return touched <= cpu_cache_bytes(shape, path->mode);
    }
    /* The pattern was written just before, so a GPU's cache starts out holding part of the data. */
    return flow_kind(&path->flow) == PATH_WITHIN_GPU &&
           touched <= 4 * cache_bytes(&report->devices[path->flow.from]);
}
