#include "bench/transfer/check_plan.h"

#include "health/judge.h"

/* Eight GPUs have 224 ways of copying between them, so each gets just enough to fill its link to 98%. */
#define NVLINK_BYTES (128 * MIB)
#define PCIE_PEER_BYTES (32 * MIB)
/* A staged copy cannot beat the host links, so only a direct one well under them can lose to it by half. */
#define WORTH_COMPARING_SHARE 0.5

typedef struct {
    Api api;
    End gpus[DEVICE_MAX];
    uint32_t count;
} Members;

/* CUDA where there is CUDA, and another API for the rest. */
static Members members_of(const Report *report, Api api) {
    Members members = {.api = api};
    for (End end = 0; end < (End)report->device_count; end++) {
        const Device *const device = &report->devices[end];
        if (device_first_api(device) == api && device->selected && !device->software &&
            !gpu_is_busy(device)) {
            members.gpus[members.count++] = end;
        }
    }
    return members;
}

static void add(Plan *plan, TransferMode mode, const Flow *flows, uint32_t count) {
    JobOptions job_options = {0};
    if (flow_kind(flows) == PATH_PEER) {
        /* Left to itself, the plan would make up for a smaller copy by repeating it. */
        job_options.copies = count == 1 ? 1 : 0;
        plan->largest_default =
            nvlink_limit(plan->report, flows->from, flows->to) > 0 ? NVLINK_BYTES : PCIE_PEER_BYTES;
    }
    plan_add(plan, mode, flows, count, job_options);
    plan->largest_default = 0;
}

static void add_both_methods(Plan *plan, Api api, Flow flow) {
    for (Method method = 0; method < METHOD_COUNT; method++) {
        add(plan, (TransferMode){.api = api, .method = method}, &flow, 1);
    }
}

static void add_alone(Plan *plan, const Members *members) {
    const Api api = members->api;
    for (uint32_t i = 0; i < members->count; i++) {
        const End gpu = members->gpus[i];
        add_both_methods(plan, api, plan_flow(plan, api, HOST, gpu));
        add_both_methods(plan, api, plan_flow(plan, api, gpu, HOST));
        for (uint32_t k = 0; k < members->count; k++) {
            const Flow pushed = plan_flow(plan, api, gpu, members->gpus[k]);
            const Flow pulled = plan_flow_by(plan, api, pushed, pushed.to);
            add_both_methods(plan, api, pushed);
            /* Some machines corrupt only what a kernel reads from a peer. */
            if (k != i && pulled.route == ROUTE_DIRECT) {
                add_both_methods(plan, api, pulled);
            }
        }
    }
}

static void add_together(Plan *plan, const Members *members) {
    const Api api = members->api;
    const uint32_t half = members->count / 2;
    Flow flows[DEVICE_MAX];
    for (uint32_t upward = 0; upward < 2 && members->count > 1; upward++) {
        for (uint32_t i = 0; i < members->count; i++) {
            flows[i] =
                plan_flow(plan, api, upward ? HOST : members->gpus[i], upward ? members->gpus[i] : HOST);
        }
        add(plan, (TransferMode){.api = api, .traffic = TRAFFIC_ALL}, flows, members->count);
    }
    for (uint32_t variant = 0; variant < 4; variant++) {
        const uint32_t back = variant / 2;
        uint32_t count = 0;
        for (uint32_t i = 0; i < half; i++) {
            const Flow flow =
                plan_flow(plan, api, members->gpus[i + back * half], members->gpus[i + (1 - back) * half]);
            flows[count] = plan_flow_by(plan, api, flow, variant % 2 == 0 ? flow.from : flow.to);
            count += flows[count].route == ROUTE_DIRECT;
        }
        if (count > 1) {
            add(plan, (TransferMode){.api = api, .traffic = TRAFFIC_PAIRS}, flows, count);
        }
    }
}

void plan_checkup(Plan *plan) {
    plan->verify = true;
    for (Api api = 0; api < API_CPU; api++) {
        const Members members = members_of(plan->report, api);
        add_alone(plan, &members);
        add_together(plan, &members);
    }
}

static bool is_worth_comparing(const Report *report, Api api, End from, End to) {
    const Result *const cell = matrix_cell(report, api, from, to);
    const Result *const direct = evidence_for(report, from, to, METHOD_ENGINE, ROUTE_DIRECT);
    const Result *const down = judged_figure(report, from, HOST);
    if (cell != NULL && cell->cause == CAUSE_CORRUPT) {
        return cell->path.flow.route == ROUTE_DIRECT;
    }
    return direct != NULL && down != NULL &&
           direct->summary.median < down->summary.median * WORTH_COMPARING_SHARE;
}

void plan_staged_comparisons(Plan *plan) {
    for (Api api = 0; api < API_CPU; api++) {
        const Members members = members_of(plan->report, api);
        for (uint32_t i = 0; i < members.count * members.count; i++) {
            Flow flow =
                plan_flow(plan, api, members.gpus[i / members.count], members.gpus[i % members.count]);
            if (flow.from != flow.to && flow.route == ROUTE_DIRECT &&
                is_worth_comparing(plan->report, api, flow.from, flow.to)) {
                flow.route = ROUTE_STAGED;
                add(plan, (TransferMode){.api = api}, &flow, 1);
            }
        }
    }
}
