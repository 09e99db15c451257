#include "model/result_lookup.h"

#include "model/limits.h"

#include <math.h>
#include <string.h>

/* From these sizes on, the cost of starting a copy takes under 5% of any link's or memory's rate. */
#define LARGE_LINK_BYTES (16 * MIB)
#define LARGE_LOCAL_BYTES (128 * MIB)
/* A GPU with a small cache is a slow one, whose default sizes are smaller. This many caches do for it. */
#define LARGE_CACHES 8
/* A desktop keeps its GPU less busy than this. */
#define BUSY_PERCENT 20

bool report_has_gpu(const Report *report) {
    bool has_gpu = false;
    FOR_EACH_DEVICE(device, report) {
        has_gpu = has_gpu || !device->software;
    }
    return has_gpu;
}

bool gpu_is_busy(const Device *device) {
    return device->status.utilization_percent.value > BUSY_PERCENT;
}

Label endpoint_title(const Report *report, Endpoint endpoint) {
    const char *const pci = is_gpu(endpoint) ? report_device(report, endpoint)->pci.text : "";
    const char *const host = is_gpu(endpoint) ? report_device(report, endpoint)->host : "";
    return pci[0] == '\0' ? endpoint_name(endpoint)
                          : label("%s (%s%s%.48s)", endpoint_name(endpoint).text, pci,
                                  host[0] != '\0' ? " on " : "", host);
}

bool transfer_is_large_enough(const Report *report, const TransferResult *transfer) {
    const Path *const path = &transfer->path;
    const uint64_t cache =
        flow_touches_host(&path->flow) ? 0 : report_device(report, path->flow.from)->cache_bytes;
    const uint64_t large = flow_kind(&path->flow) == PATH_WITHIN_GPU ? LARGE_LOCAL_BYTES : LARGE_LINK_BYTES;
    return !transfer->cached && (path->bytes >= large || (cache > 0 && path->bytes >= LARGE_CACHES * cache));
}

static bool is_better_copy(const Report *report, const TransferResult *a, const TransferResult *b) {
    const Flow *const flow = &a->path.flow;
    if (a->path.mode.api != b->path.mode.api) {
        return a->path.mode.api < b->path.mode.api;
    }
    if (flow->route != b->path.flow.route) {
        return flow->route == ROUTE_DIRECT;
    }
    /* Programs mostly push to a peer, so a fast pull must not hide a slow push. */
    if (!report_is_imported(report) && flow_kind(flow) == PATH_PEER &&
        !same_endpoint(flow->initiator, b->path.flow.initiator)) {
        return same_endpoint(flow->initiator, flow->from);
    }
    return a->base.summary.median > b->base.summary.median;
}

/* A TMA copy's rate depends on a launch shape that suits only some GPUs, so it counts only where it is named.
 */
TransferResult *best_copy(const Report *report, Endpoint from, Endpoint to, Method method, Route route) {
    TransferResult *best = NULL;
    FOR_EACH_ON_PATH(transfer, report, from, to) {
        const Path *const path = &transfer->path;
        if (result_is_ok(transfer) && path_is_plain_copy(path) && path->mode.memory == MEMORY_PINNED &&
            (method == ANY_METHOD ? path->mode.method != METHOD_TMA : path->mode.method == method) &&
            (route == BEST_ROUTE || path->flow.route == route) &&
            transfer_is_large_enough(report, transfer) &&
            (best == NULL || is_better_copy(report, transfer, best))) {
            best = transfer;
        }
    }
    return best;
}

TransferResult *judged_copy(const Report *report, Endpoint from, Endpoint to) {
    if (!same_endpoint(from, to)) {
        return best_copy(report, from, to, METHOD_ENGINE, BEST_ROUTE);
    }
    /* Vulkan's plain copy reaches a third of the memory's rate on some sound cards. Such an API's figure
     * counts only if a kernel was measured too. */
    TransferResult *const best = best_copy(report, from, to, ANY_METHOD, BEST_ROUTE);
    const bool has_kernel = best_copy(report, from, to, METHOD_KERNEL, BEST_ROUTE) != NULL;
    return best != NULL && (api_can(best->path.mode.api, API_HAS_FAST_ENGINE) || has_kernel) ? best : NULL;
}

double judged_rate(const Report *report, Endpoint from, Endpoint to) {
    const TransferResult *const copy = judged_copy(report, from, to);
    return copy != NULL ? copy->base.summary.median : NAN;
}

double aliased_rate(const Report *report, Endpoint gpu) {
    double best = NAN;
    FOR_EACH_ON_PATH(transfer, report, gpu, HOST) {
        if (result_is_ok(transfer) && transfer->path.mode.memory == MEMORY_ALIASED) {
            best = fmax(best, transfer->base.summary.median);
        }
    }
    return best;
}

double expected_share(const Report *report, const TransferResult *transfer) {
    const Flow *const flow = &transfer->path.flow;
    switch (flow_kind(flow)) {
    case PATH_WITHIN_GPU: {
        const Device *const device = report_device(report, flow->from);
        return gpu_is_slice(device) || device->integrated ? NAN : MEMORY_SOUND_SHARE;
    }
    case PATH_PEER:
        if (flow->route == ROUTE_STAGED) {
            return NAN;
        }
        return nvlink_limit(report, flow->from, flow->to) > 0 ? LINK_SOUND_SHARE : PCIE_PEER_SOUND_SHARE;
    default:
        if (is_gpu(flow->initiator) && is_tunnelled(&report_device(report, flow->initiator)->links)) {
            return fmin(LINK_SOUND_SHARE, TUNNEL_SOUND_RATE / transfer->limit);
        }
        return report->host.confidential ? NAN : LINK_SOUND_SHARE;
    }
}

static bool is_better_cell(const TransferResult *a, const TransferResult *b) {
    const Cause causes[] = {a->base.cause, b->base.cause};
    if (cause_is_fault(causes[0]) || cause_is_fault(causes[1])) {
        return cause_is_fault(causes[0]) && (!cause_is_fault(causes[1]) || causes[0] < causes[1]);
    }
    if (!result_is_ok(a) || !result_is_ok(b)) {
        return result_is_ok(a);
    }
    /* Each kind of memory has its own default size, so sizes are compared only within a kind. */
    if (a->path.bytes != b->path.bytes && a->path.mode.memory == b->path.mode.memory) {
        return a->path.bytes > b->path.bytes;
    }
    return a->base.summary.median > b->base.summary.median;
}

const TransferResult *matrix_cell(const Report *report, Api api, Endpoint from, Endpoint to, int32_t node) {
    const TransferResult *best = NULL;
    FOR_EACH_ON_PATH(transfer, report, from, to) {
        const Path *const path = &transfer->path;
        if (path->mode.api == api && path_is_plain_copy(path) &&
            (node == NO_NODE || path->flow.numa_node == node) &&
            (best == NULL || is_better_cell(transfer, best))) {
            best = transfer;
        }
    }
    return best;
}

/* Sizes count as alike from 1 GiB on, where the rate has stopped climbing. */
static bool is_better_collective(const CollectiveResult *a, const CollectiveResult *b) {
    return MIN(a->bytes, GIB) != MIN(b->bytes, GIB) ? a->bytes > b->bytes
                                                    : a->base.summary.median > b->base.summary.median;
}

const CollectiveResult **best_collectives(const Report *report, size_t *count) {
    const CollectiveResult **best = NULL;
    json_t *const places = json_object();
    *count = 0;
    FOR_EACH_RESULT(result, report, as_collective) {
        if (!result_is_ok(result)) {
            continue;
        }
        const Label key = label("%u %u %s", result->ranks, result->hosts, result->name);
        const size_t place = (size_t)json_get_integer(places, key.text);
        if (place == 0) {
            *APPEND(best, *count) = result;
            json_put_integer(places, key.text, (int64_t)*count);
        } else if (best != NULL && is_better_collective(result, best[place - 1])) {
            best[place - 1] = result;
        }
    }
    json_decref(places);
    return best;
}

double fastest_nics(const Report *report, uint32_t *count) {
    double fastest = 0;
    *count = 0;
    FOR_EACH(nic, report->nics, report->nic_count) {
        if (nic->state == PORT_ACTIVE && !nic->management && nic->rate >= fastest) {
            *count = nic->rate > fastest ? 1 : *count + 1;
            fastest = nic->rate;
        }
    }
    return fastest;
}

size_t gpu_compute_processes(const Device *device) {
    size_t count = 0;
    FOR_EACH(process, device->status.processes, device->status.process_count) {
        count += process->kind == PROCESS_COMPUTE && process_holds_memory(process);
    }
    return count;
}
