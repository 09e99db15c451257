#include "bench/transfer/check_plan.h"

#include "model/limits.h"
#include "model/result_lookup.h"

#include <math.h>

/* Eight GPUs have 224 ways of copying between them, so each gets just enough to fill its link to 98%. */
#define NVLINK_BYTES (128 * MIB)
#define PCIE_PEER_BYTES (32 * MIB)
/* Within about 1% of the rate at 4 GiB on Hopper, in a quarter of the time. */
#define LOCAL_BYTES GIB
/* Half of a lone copy, so that the four copies each way fit the lone copies' buffers. */
#define DUPLEX_BYTES (16 * MIB)
/* The nearest bars are several times as far from a sound figure, and a failing one is measured again. */
#define CHECK_SPREAD 0.03
/* A staged copy cannot beat the host links, so only a direct one well under them can lose to it by half. */
#define WORTH_COMPARING_SHARE 0.5

/* Plans for the GPUs that are checked through one API. */
typedef struct {
    TransferPlanner planner;
    Api api;
    Endpoint gpus[DEVICE_MAX];
    uint32_t count;
} CheckPlanner;

/* An API without kernels cannot measure GPU memory, so it is used only if the request asks for it. */
uint32_t check_apis(const RunRequest *request) {
    uint32_t with_kernels = 0;
    for (Api api = 0; api < API_CPU; api++) {
        with_kernels |= api_can(api, API_HAS_KERNELS) ? BIT(api) : 0;
    }
    const bool is_asked_for =
        request->apis != 0 || request->dxgi_adapter != NO_GROUP || request->excluded_apis == with_kernels;
    return is_asked_for ? BIT(API_CPU) - 1 : with_kernels;
}

/* Each GPU is checked through the first API that lists it. */
static CheckPlanner planner_for(Plan *plan, const RunRequest *request, Api api) {
    CheckPlanner check = {.planner = {.plan = plan,
                                      .rule.spread = CHECK_SPREAD,
                                      .verify = true,
                                      .avoids_peer_access = request->routes == BIT(ROUTE_STAGED)},
                          .api = api};
    FOR_EACH_DEVICE(device, plan->report) {
        if (device_first_api(device) == api && device->selected && !device->software &&
            !gpu_is_busy(device)) {
            check.gpus[check.count++] = device->id;
        }
    }
    return check;
}

static Flow flow_between(const CheckPlanner *check, Endpoint from, Endpoint to) {
    return transfer_plan_flow(&check->planner, check->api, from, to);
}

static TransferJob *add(const CheckPlanner *check, TransferMode mode, const Flow *flows, uint32_t count) {
    TransferPlanner planner = check->planner;
    JobOptions options = {0};
    if (flow_kind(flows) == PATH_PEER) {
        /* Otherwise the planner would make up for a smaller copy by repeating it. */
        options.copies = count == 1 ? 1 : 0;
        planner.largest_default =
            nvlink_limit(planner.plan->report, flows->from, flows->to) > 0 ? NVLINK_BYTES : PCIE_PEER_BYTES;
    } else if (flow_kind(flows) == PATH_WITHIN_GPU) {
        options.copies = 1;
        planner.largest_default = LOCAL_BYTES;
    } else if (mode.traffic == TRAFFIC_DUPLEX) {
        const bool is_chip_to_chip =
            report_device(planner.plan->report, flows->initiator)->links.chip_to_chip;
        planner.largest_default = is_chip_to_chip ? 0 : DUPLEX_BYTES;
        /* The two flows' shares scatter widely, and so do the bars that they are held against. */
        planner.rule.spread = INFINITY;
    }
    mode.api = check->api;
    return transfer_plan_add(&planner, mode, flows, count, options);
}

static void add_both_methods(const CheckPlanner *check, Flow flow) {
    add(check, (TransferMode){.method = METHOD_ENGINE}, &flow, 1);
    add(check, (TransferMode){.method = METHOD_KERNEL}, &flow, 1);
}

static void add_alone(const CheckPlanner *check) {
    for (uint32_t i = 0; i < check->count; i++) {
        const Endpoint gpu = check->gpus[i];
        add_both_methods(check, flow_between(check, HOST, gpu));
        add_both_methods(check, flow_between(check, gpu, HOST));
        for (uint32_t k = 0; k < check->count; k++) {
            const Flow pushed = flow_between(check, gpu, check->gpus[k]);
            const Flow pulled = transfer_plan_flow_by(&check->planner, check->api, pushed, pushed.to);
            add_both_methods(check, pushed);
            /* Some machines corrupt only what a kernel reads from a peer. */
            if (k != i && pulled.route == ROUTE_DIRECT) {
                add_both_methods(check, pulled);
            }
        }
    }
}

static void add_together(const CheckPlanner *check) {
    const uint32_t half = check->count / 2;
    Flow flows[DEVICE_MAX];
    FOR_EACH(gpu, check->gpus, check->count) {
        flows[0] = flow_between(check, HOST, *gpu);
        flows[1] = flow_between(check, *gpu, HOST);
        /* An integrated GPU has no link. */
        if (!report_device(check->planner.plan->report, *gpu)->integrated) {
            add(check, (TransferMode){.traffic = TRAFFIC_DUPLEX}, flows, 2);
        }
    }
    for (uint32_t upward = 0; upward < 2 && check->count > 1; upward++) {
        for (uint32_t i = 0; i < check->count; i++) {
            flows[i] = flow_between(check, upward ? HOST : check->gpus[i], upward ? check->gpus[i] : HOST);
        }
        add(check, (TransferMode){.traffic = TRAFFIC_ALL}, flows, check->count);
    }
    for (uint32_t variant = 0; variant < 4; variant++) {
        const uint32_t back = variant / 2;
        uint32_t count = 0;
        for (uint32_t i = 0; i < half; i++) {
            const Flow flow =
                flow_between(check, check->gpus[i + back * half], check->gpus[i + (1 - back) * half]);
            flows[count] = transfer_plan_flow_by(&check->planner, check->api, flow,
                                                 variant % 2 == 0 ? flow.from : flow.to);
            count += flows[count].route == ROUTE_DIRECT;
        }
        if (count > 1) {
            add(check, (TransferMode){.traffic = TRAFFIC_PAIRS}, flows, count);
        }
    }
}

void check_plan_paths(Plan *plan, const RunRequest *request) {
    for (Api api = 0; api < API_CPU; api++) {
        const CheckPlanner check = planner_for(plan, request, api);
        add_alone(&check);
        add_together(&check);
    }
}

static bool is_worth_comparing(const Report *report, Api api, Endpoint from, Endpoint to) {
    const TransferResult *const cell = matrix_cell(report, api, from, to, NO_NODE);
    const TransferResult *const direct = best_copy(report, from, to, METHOD_ENGINE, ROUTE_DIRECT);
    const TransferResult *const down = judged_copy(report, from, HOST);
    if (cell != NULL && cell->base.cause == CAUSE_CORRUPT) {
        return cell->path.flow.route == ROUTE_DIRECT;
    }
    return direct != NULL && down != NULL &&
           direct->base.summary.median < down->base.summary.median * WORTH_COMPARING_SHARE;
}

static void add_staged_copies(const CheckPlanner *check) {
    for (uint32_t i = 0; i < check->count * check->count; i++) {
        Flow flow = flow_between(check, check->gpus[i / check->count], check->gpus[i % check->count]);
        if (flow_kind(&flow) == PATH_PEER && flow.route == ROUTE_DIRECT &&
            is_worth_comparing(check->planner.plan->report, check->api, flow.from, flow.to)) {
            flow.route = ROUTE_STAGED;
            add(check, (TransferMode){0}, &flow, 1);
        }
    }
}

static bool is_low(const TransferResult *copy) {
    return copy != NULL && copy->base.summary.median < copy->limit * LINK_SOUND_SHARE;
}

/* The aliased copy tells a slow link from a busy host. */
static void add_aliased_copy(const CheckPlanner *check, Endpoint gpu) {
    const Plan *const plan = check->planner.plan;
    const TransferResult *const up = judged_copy(plan->report, HOST, gpu);
    const TransferResult *const down = judged_copy(plan->report, gpu, HOST);
    if (backends[check->api]->fill_for_alias == NULL || !(is_low(up) || is_low(down))) {
        return;
    }
    const Flow flow = flow_between(check, gpu, HOST);
    Job *const aliased = &add(check, (TransferMode){.memory = MEMORY_ALIASED}, &flow, 1)->base;
    FOR_EACH(job, plan->jobs, plan->job_count) {
        const TransferResult *const copy = (*job)->result_count > 0 ? as_transfer((*job)->results[0]) : NULL;
        if (copy != NULL && (copy == up || copy == down)) {
            (*job)->evidence = aliased;
        }
    }
}

void check_plan_more(Plan *plan, const RunRequest *request) {
    for (Api api = 0; api < API_CPU; api++) {
        const CheckPlanner check = planner_for(plan, request, api);
        add_staged_copies(&check);
        FOR_EACH(gpu, check.gpus, check.count) {
            add_aliased_copy(&check, *gpu);
        }
    }
}
