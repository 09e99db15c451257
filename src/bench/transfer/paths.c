#include "bench/transfer/paths.h"

#include "model/cuda_facts.h"

/* Goes down from traffic to ends to variants, narrowing `mode` and `flows` on the way. */
typedef struct {
    const TransferPlanner *planner;
    const RunRequest *request;
    Endpoint gpus[DEVICE_MAX]; /* selected, and listed by this API */
    uint32_t gpu_count;
    TransferMode mode;
    Flow flows[FLOW_MAX];
    uint32_t flow_count;
} PathBuilder;

static bool has(uint32_t set, uint32_t value, uint32_t by_default) {
    return ((set != 0 ? set : by_default) & BIT(value)) != 0;
}

static void add_methods_and_sizes(PathBuilder *builder) {
    const RunRequest *const request = builder->request;
    TransferMode mode = builder->mode;
    const bool needs_kernel = mode.operation != OPERATION_COPY || mode.metric == METRIC_CHASE_TIME;
    const bool needs_engine =
        mode.api != API_CPU &&
        (mode.memory == MEMORY_PAGEABLE || mode.memory == MEMORY_PIPELINED || mode.memory == MEMORY_ALIASED);
    for (mode.method = 0; mode.method < METHOD_COUNT; mode.method++) {
        if (!has(request->methods, mode.method, DEFAULT_METHODS) ||
            (mode.method == METHOD_TMA && mode.operation != OPERATION_COPY) ||
            (mode.method == METHOD_ENGINE ? needs_kernel : needs_engine)) {
            continue;
        }
        for (size_t i = 0; i < MAX(request->sizes.count, 1); i++) {
            const JobOptions options = {.bytes = request->sizes.count > 0 ? request->sizes.items[i] : 0,
                                        .route_is_fixed = request->routes != 0};
            transfer_plan_add(builder->planner, mode, builder->flows, builder->flow_count, options);
        }
    }
}

static void add_nodes(PathBuilder *builder) {
    const CpuLayout *const cpus = &builder->planner->plan->cpu_layout;
    if (!builder->request->numa || cpus->node_count == 0) {
        add_methods_and_sizes(builder);
        return;
    }
    for (uint32_t node = 0; node < cpus->node_count; node++) {
        for (uint32_t i = 0; i < builder->flow_count; i++) {
            builder->flows[i].numa_node = cpus->nodes[node];
        }
        add_methods_and_sizes(builder);
    }
}

static void add_memories(PathBuilder *builder) {
    const bool may_alias = flow_kind(builder->flows) == PATH_TO_HOST &&
                           builder->mode.traffic == TRAFFIC_ALONE && builder->mode.metric == METRIC_RATE;
    for (Memory memory = 0; memory < MEMORY_COUNT; memory++) {
        if (has(builder->request->memories, memory, BIT(MEMORY_PINNED)) &&
            (memory != MEMORY_ALIASED || may_alias)) {
            builder->mode.memory = memory;
            add_nodes(builder);
        }
    }
    builder->mode.memory = MEMORY_PINNED;
}

static void add_routes(PathBuilder *builder) {
    if (builder->request->routes == 0) {
        add_methods_and_sizes(builder);
    }
    for (Route route = 0; route < ROUTE_COUNT; route++) {
        if (has(builder->request->routes, route, 0)) {
            for (uint32_t i = 0; i < builder->flow_count; i++) {
                builder->flows[i].route = route;
            }
            add_methods_and_sizes(builder);
        }
    }
}

static void add_initiators(PathBuilder *builder) {
    for (Initiator side = 0; side < INITIATOR_COUNT; side++) {
        if (has(builder->request->initiators, side, BIT(INITIATOR_SOURCE))) {
            for (uint32_t i = 0; i < builder->flow_count; i++) {
                Flow *const flow = &builder->flows[i];
                *flow = transfer_plan_flow_by(builder->planner, builder->mode.api, *flow,
                                              side == INITIATOR_SOURCE ? flow->from : flow->to);
            }
            add_routes(builder);
        }
    }
}

/* The GPU at the receiving end does the chasing, in memory that it must reach directly. */
static void add_chase(PathBuilder *builder, Flow flow) {
    if (is_host(flow.to) || same_endpoint(flow.from, flow.to)) {
        return;
    }
    builder->flows[0] = transfer_plan_flow_by(builder->planner, builder->mode.api, flow, flow.to);
    builder->flows[0].route = ROUTE_DIRECT;
    builder->mode.metric = METRIC_CHASE_TIME;
    (is_host(flow.from) ? add_nodes : add_methods_and_sizes)(builder);
    builder->mode.metric = METRIC_COPY_TIME;
}

/* Adds the flows gathered so far, which are all of one kind, and starts afresh. */
static void add_gathered(PathBuilder *builder) {
    if (builder->flow_count == 0) {
        return;
    }
    const Flow first = builder->flows[0];
    const PathKind kind = flow_kind(&first);
    if (kind == PATH_PEER) {
        add_initiators(builder);
    } else if (kind == PATH_TO_GPU || kind == PATH_TO_HOST) {
        add_memories(builder);
    } else {
        add_methods_and_sizes(builder);
    }
    if (builder->mode.metric == METRIC_COPY_TIME) {
        add_chase(builder, first);
    }
    builder->flow_count = 0;
}

static bool is_wanted(const PathBuilder *builder, Endpoint from, Endpoint to) {
    const Report *const report = builder->planner->plan->report;
    return selectors_allow(&builder->request->from, report, from) &&
           selectors_allow(&builder->request->to, report, to);
}

static void push(PathBuilder *builder, Endpoint from, Endpoint to) {
    builder->flows[builder->flow_count++] = transfer_plan_flow(builder->planner, builder->mode.api, from, to);
}

static void gather(PathBuilder *builder, Endpoint from, Endpoint to) {
    if (is_wanted(builder, from, to)) {
        push(builder, from, to);
    }
}

static void gather_both_ways(PathBuilder *builder, Endpoint one, Endpoint other) {
    if (is_wanted(builder, one, other) || is_wanted(builder, other, one)) {
        push(builder, one, other);
        push(builder, other, one);
    }
}

static void add_single(PathBuilder *builder, Endpoint from, Endpoint to) {
    if (builder->mode.operation == OPERATION_COPY || same_endpoint(from, to)) {
        gather(builder, from, to);
        add_gathered(builder);
    }
}

static Endpoint first_usable_gpu(const PathBuilder *builder) {
    for (uint32_t i = 0; i < builder->gpu_count; i++) {
        if (!api_can(builder->mode.api, API_RUNS_PTX) ||
            !cuda_is_prohibited(report_device(builder->planner->plan->report, builder->gpus[i]))) {
            return builder->gpus[i];
        }
    }
    return builder->gpus[0];
}

static void add_alone(PathBuilder *builder) {
    const Endpoint *const gpus = builder->gpus;
    const RunRequest *const request = builder->request;
    /* A driver's copy within the host would take most of a sweep's time, so there it has to be asked for. */
    const bool within_host_fits =
        request->sizes.count < SWEEP_MIN_SIZES ||
        (!selectors_allow_a_gpu(&request->from) && !selectors_allow_a_gpu(&request->to));
    if (within_host_fits && builder->mode.operation == OPERATION_COPY &&
        builder->mode.metric == METRIC_RATE && has(builder->request->memories, MEMORY_PINNED, UINT32_MAX) &&
        is_wanted(builder, HOST, HOST)) {
        const Flow within_host = {.from = HOST, .to = HOST};
        builder->flows[builder->flow_count++] = transfer_plan_flow_by(builder->planner, builder->mode.api,
                                                                      within_host, first_usable_gpu(builder));
        add_gathered(builder);
    }
    for (uint32_t i = 0; i < builder->gpu_count; i++) {
        add_single(builder, HOST, gpus[i]);
        add_single(builder, gpus[i], HOST);
        add_single(builder, gpus[i], gpus[i]);
    }
    for (uint32_t i = 0; i < builder->gpu_count; i++) {
        for (uint32_t k = 0; k < builder->gpu_count; k++) {
            if (k != i) {
                add_single(builder, gpus[i], gpus[k]);
            }
        }
    }
}

static void add_duplex(PathBuilder *builder) {
    for (uint32_t i = 0; i < builder->gpu_count; i++) {
        gather_both_ways(builder, HOST, builder->gpus[i]);
        add_gathered(builder);
    }
    for (uint32_t i = 0; i < builder->gpu_count; i++) {
        for (uint32_t k = i + 1; k < builder->gpu_count; k++) {
            gather_both_ways(builder, builder->gpus[i], builder->gpus[k]);
            add_gathered(builder);
        }
    }
}

/* Every other GPU to or from `hub`, at once. */
static void add_star(PathBuilder *builder, Endpoint hub, bool inward) {
    for (uint32_t i = 0; i < builder->gpu_count; i++) {
        if (!same_endpoint(builder->gpus[i], hub)) {
            gather(builder, inward ? builder->gpus[i] : hub, inward ? hub : builder->gpus[i]);
        }
    }
    add_gathered(builder);
}

static void add_all(PathBuilder *builder) {
    add_star(builder, HOST, false);
    add_star(builder, HOST, true);
}

static void add_all_duplex(PathBuilder *builder) {
    for (uint32_t i = 0; i < builder->gpu_count; i++) {
        gather_both_ways(builder, HOST, builder->gpus[i]);
    }
    add_gathered(builder);
}

static void add_stars(PathBuilder *builder) {
    for (uint32_t i = 0; i < builder->gpu_count; i++) {
        add_star(builder, builder->gpus[i], builder->mode.traffic == TRAFFIC_ALL_TO_ONE);
    }
}

/* The first half to the second, and then back. Neighbours share a switch, so this loads the uplinks. */
static void add_pairs(PathBuilder *builder) {
    const uint32_t half = builder->gpu_count / 2;
    for (uint32_t back = 0; back < 2; back++) {
        for (uint32_t i = 0; i < half; i++) {
            gather(builder, builder->gpus[i + back * half], builder->gpus[i + (1 - back) * half]);
        }
        add_gathered(builder);
    }
}

static void add_cpu(PathBuilder *builder) {
    const Traffic traffic = builder->mode.traffic;
    if ((traffic == TRAFFIC_ALONE || traffic == TRAFFIC_ALL) && !builder->request->latency &&
        is_wanted(builder, HOST, HOST)) {
        builder->mode.memory = MEMORY_PAGEABLE;
        push(builder, HOST, HOST);
        if (traffic == TRAFFIC_ALL) {
            builder->flows[0].numa_node = NO_NODE; /* each core's pages lie near it */
        }
        add_gathered(builder);
    }
}

static void add_api(PathBuilder *builder) {
    static void (*const adders[TRAFFIC_COUNT])(PathBuilder *) = {
        [TRAFFIC_ALONE] = add_alone,      [TRAFFIC_DUPLEX] = add_duplex,
        [TRAFFIC_ALL] = add_all,          [TRAFFIC_ALL_DUPLEX] = add_all_duplex,
        [TRAFFIC_ALL_TO_ONE] = add_stars, [TRAFFIC_ONE_TO_ALL] = add_stars,
        [TRAFFIC_PAIRS] = add_pairs};
    const RunRequest *const request = builder->request;
    TransferMode *const mode = &builder->mode;
    uint32_t traffics = request->traffics;
    if (traffics & BIT(TRAFFIC_ALL)) {
        traffics |= BIT(TRAFFIC_ALL_TO_ONE) | BIT(TRAFFIC_ONE_TO_ALL) | BIT(TRAFFIC_PAIRS);
    }
    for (mode->traffic = 0; mode->traffic < TRAFFIC_COUNT; mode->traffic++) {
        for (mode->operation = 0; mode->operation < OPERATION_COUNT; mode->operation++) {
            const bool copies = mode->operation == OPERATION_COPY;
            if (!has(traffics, mode->traffic, BIT(TRAFFIC_ALONE)) ||
                !has(request->operations, mode->operation, BIT(OPERATION_COPY)) ||
                (request->latency && !copies)) {
                continue;
            }
            if (mode->api == API_CPU) {
                add_cpu(builder);
            } else if (builder->gpu_count > 0 && (copies || mode->traffic == TRAFFIC_ALONE)) {
                adders[mode->traffic](builder);
            }
        }
    }
}

void transfer_plan_request(TransferPlanner *planner, const RunRequest *request) {
    const Plan *const plan = planner->plan;
    planner->verify = !request->no_verify;
    planner->rule =
        (StopRule){.duration = request->duration, .in_sweep = request->sizes.count >= SWEEP_MIN_SIZES};
    for (Api api = 0; api < API_COUNT; api++) {
        PathBuilder builder = {
            .planner = planner,
            .request = request,
            .mode = {.api = api, .metric = request->latency ? METRIC_COPY_TIME : METRIC_RATE}};
        builder.gpu_count = (uint32_t)plan_selected_gpus(plan, api, builder.gpus);
        if (plan->report->sources[api].tried && plan->report->sources[api].cause == CAUSE_NONE) {
            add_api(&builder);
        }
    }
}

/* Looks at the transfers whose PathKind is among `kinds`. Returns the first, if all were unsupported. */
static const Result *first_if_all_unsupported(const Report *report, uint32_t kinds) {
    const Result *first = NULL;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if ((kinds & BIT(flow_kind(&transfer->path.flow))) != 0) {
            if (transfer->base.cause != CAUSE_UNSUPPORTED) {
                return NULL;
            }
            first = first != NULL ? first : &transfer->base;
        }
    }
    return first;
}

void transfer_report_unmet(Report *report, const RunRequest *request) {
    const struct {
        const char *name;
        uint32_t given, kinds;
    } options[] = {{"route", request->routes, BIT(PATH_PEER)},
                   {"initiator", request->initiators, BIT(PATH_PEER)},
                   {"memory", request->memories, BIT(PATH_TO_GPU) | BIT(PATH_TO_HOST)}};
    /* If nothing at all was measured, judging adds a finding of its own. */
    if (first_if_all_unsupported(report, UINT32_MAX) != NULL) {
        return;
    }
    FOR_EACH(option, options, COUNT_OF(options)) {
        const Result *const skipped =
            option->given != 0 ? first_if_all_unsupported(report, option->kinds) : NULL;
        if (skipped != NULL) {
            report_add_finding(report, FINDING_NOT_POSSIBLE, NO_ENDPOINT, NO_ENDPOINT,
                               "Nothing that --%s asked for could be measured: %s.", option->name,
                               skipped->reason);
        }
    }
}
