/* Which of a report's figures and facts can be held against a GPU. */
#include "health/health.h"
#include "model/gpu_models.h"

#include <math.h>
#include <string.h>

/* From here on, the cost of starting a copy takes under 5% of any link's rate. */
#define AMPLE_LINK_BYTES (16 * MIB)
#define AMPLE_LOCAL_BYTES (128 * MIB)
#define AMPLE_CACHES 8

const json_t *nvml_fact(const Device *device, const char *key) {
    return json_object_get(json_object_get(device->details, "nvml"), key);
}

bool gpu_is_busy(const Device *device) {
    return json_number_value(nvml_fact(device, "utilization_percent")) > BUSY_PERCENT;
}

bool gpu_is_slice(const Device *device) {
    return nvml_fact(device, "mig_instance") != NULL || strstr(device->name, " MIG ") != NULL;
}

bool gpu_is_judged(const Device *device) {
    return device->selected && !device->software && !device->integrated && !gpu_is_busy(device);
}

bool gpus_are_alike(const Device *a, const Device *b) {
    return strcmp(a->name, b->name) == 0 && gpu_is_judged(a) && gpu_is_judged(b) && !gpu_is_slice(a) &&
           !gpu_is_slice(b);
}

bool same_limit(double a, double b) {
    return (isnan(a) && isnan(b)) || fabs(a - b) <= 0.02 * a;
}

Label gpu_title(const Report *report, End end) {
    const char *const pci = end != HOST ? report->devices[end].pci.text : "";
    return pci[0] != '\0' ? label("%s (%s)", end_name(end).text, pci) : end_name(end);
}

bool fits_in_cache(const Report *report, const Result *result) {
    if (flow_kind(&result->path.flow) != PATH_WITHIN_GPU || result->path.mode.figure != METRIC_RATE) {
        return false;
    }
    const uint64_t cache = report->devices[result->path.flow.from].cache_bytes;
    return 2 * result->path.bytes <= 4 * (cache > 0 ? cache : LARGEST_CACHE_BYTES);
}

/* A GPU with a small cache is a slow one, whose default sizes are smaller. */
bool result_is_ample(const Report *report, const Result *result) {
    const Flow *const flow = &result->path.flow;
    const uint64_t cache = flow_touches_host(flow) ? 0 : report->devices[flow->from].cache_bytes;
    const uint64_t ample = flow_kind(flow) == PATH_WITHIN_GPU ? AMPLE_LOCAL_BYTES : AMPLE_LINK_BYTES;
    return !result->cached &&
           (result->path.bytes >= ample || (cache > 0 && result->path.bytes >= AMPLE_CACHES * cache));
}

static bool is_better(const Report *report, const Result *a, const Result *b) {
    if (a->path.mode.api != b->path.mode.api) {
        return a->path.mode.api < b->path.mode.api;
    }
    if (a->path.flow.route != b->path.flow.route) {
        return a->path.flow.route == ROUTE_DIRECT;
    }
    /* Programs mostly push to a peer, so a fast pull must not hide a slow push. */
    if (report->origin[0] == '\0' && flow_kind(&a->path.flow) == PATH_PEER &&
        a->path.flow.initiator != b->path.flow.initiator) {
        return a->path.flow.initiator == a->path.flow.from;
    }
    return a->summary.median > b->summary.median;
}

Result *evidence_for(const Report *report, End from, End to, Method method, Route route) {
    Result *best = NULL;
    for (Result *result = report->results; result < report->results + report->result_count; result++) {
        const Path *const path = &result->path;
        if (path->flow.from == from && path->flow.to == to && result_is_ok(result) &&
            path_is_plain_copy(path) && path->mode.memory == MEMORY_PINNED &&
            (method == ANY_METHOD || path->mode.method == method) &&
            (route == BEST_ROUTE || path->flow.route == route) && result_is_ample(report, result) &&
            (best == NULL || is_better(report, result, best))) {
            best = result;
        }
    }
    return best;
}

Result *judged_figure(const Report *report, End from, End to) {
    if (from != to) {
        return evidence_for(report, from, to, METHOD_ENGINE, BEST_ROUTE);
    }
    /* Vulkan's own copy reaches a third of the memory's rate on some sound cards; only its shader can speak.
     */
    Result *const best = evidence_for(report, from, to, ANY_METHOD, BEST_ROUTE);
    const bool has_shader = evidence_for(report, from, to, METHOD_KERNEL, BEST_ROUTE) != NULL;
    return best != NULL && (best->path.mode.api == API_CUDA || has_shader) ? best : NULL;
}

double expected_share(const Report *report, const Result *result) {
    const Flow *const flow = &result->path.flow;
    switch (flow_kind(flow)) {
    case PATH_WITHIN_GPU:
        return gpu_is_slice(&report->devices[flow->from]) || report->devices[flow->from].integrated
                   ? NAN
                   : MEMORY_WARN_SHARE;
    case PATH_PEER:
        if (flow->route == ROUTE_STAGED) {
            return NAN;
        }
        return nvlink_limit(report, flow->from, flow->to) > 0 ? LINK_WARN_SHARE : PCIE_PEER_FAIL_SHARE;
    default:
        return report->confidential ? NAN : LINK_WARN_SHARE;
    }
}

/* Bridges are listed upward: the one that faces the GPU, then each switch's upstream port and the port above
 * it. */
bool hop_at(const Device *device, size_t index, Hop *hop) {
    const json_t *const bridges = json_object_get(device->details, "bridges");
    const size_t lower_index = 1 + 2 * index;
    const json_t *const lower = json_array_get(bridges, lower_index);
    const PcieLink ends[] = {link_from_json(lower, "maximum"),
                             link_from_json(json_array_get(bridges, lower_index + 1), "maximum")};
    const PcieLink loaded = link_from_json(lower, "loaded");
    hop->pci = json_get_text(lower, "pci");
    hop->supported =
        (PcieLink){MIN(ends[0].generation, ends[1].generation), MIN(ends[0].width, ends[1].width)};
    hop->trained = loaded.generation > 0 ? loaded : hop->supported;
    return lower_index + 1 < json_array_size(bridges);
}

/* An uplink with lanes to spare costs this GPU nothing. */
Hop narrowest_hop(const Device *device) {
    Hop narrowest = {.trained = device->links.loaded};
    Hop hop;
    for (size_t i = 0; hop_at(device, i, &hop); i++) {
        if (pcie_rate(hop.trained) < pcie_rate(narrowest.trained)) {
            narrowest = hop;
        }
    }
    return narrowest;
}
