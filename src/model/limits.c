/* The most that the hardware could carry. */
#include "health/health.h"
#include "model/gpu_models.h"

#include <math.h>
#include <string.h>

double pcie_rate(PcieLink link) {
    /* GB/s a lane: the line rate less 8b/10b, 128b/130b or, from Gen6, the flit's overhead. */
    static const double lanes[] = {NAN,        2.5 / 10,   5.0 / 10,        16.0 / 16.25,
                                   32 / 16.25, 64 / 16.25, 8 * 242.0 / 256, 16 * 242.0 / 256};
    return link.generation < COUNT_OF(lanes) && link.width > 0 ? lanes[link.generation] * link.width : NAN;
}

static double own_link_limit(const Device *device) {
    const Links *const links = &device->links;
    bool has_other_way = device->integrated || is_chip_to_chip(device);
    for (uint32_t i = 0; i < links->nvlink_count; i++) {
        has_other_way = has_other_way || links->nvlinks[i].far_end == FAR_END_CPU;
    }
    return has_other_way ? NAN : pcie_rate(links->loaded);
}

static double host_link_limit(const Device *device) {
    double limit = own_link_limit(device);
    Hop hop;
    for (size_t i = 0; hop_at(device, i, &hop); i++) {
        limit = pcie_rate(hop.trained) < limit ? pcie_rate(hop.trained) : limit;
    }
    return limit;
}

/* The same as far as the first bridge that both GPUs hang from. */
static double limit_toward(const Device *device, const Device *peer) {
    double limit = pcie_rate(device->links.loaded);
    Hop hop;
    for (size_t i = 0; hop_at(device, i, &hop); i++) {
        Hop theirs;
        for (size_t k = 0; hop_at(peer, k, &theirs); k++) {
            if (strcmp(hop.pci, theirs.pci) == 0) {
                return limit;
            }
        }
        limit = pcie_rate(hop.trained) < limit ? pcie_rate(hop.trained) : limit;
    }
    return limit;
}

/* Links to a switch serve every peer; others, only the GPU at their far end. */
static double nvlinks_toward(const Report *report, const Device *device, const Device *peer) {
    double rate = 0;
    for (uint32_t i = 0; i < device->links.nvlink_count; i++) {
        const NvLink *const link = &device->links.nvlinks[i];
        bool leads_elsewhere = link->far_end == FAR_END_GPU;
        for (size_t k = 0; k < report->device_count; k++) {
            leads_elsewhere = leads_elsewhere || strcmp(link->far_pci.text, report->devices[k].pci.text) == 0;
        }
        if (link->active && (!leads_elsewhere || link->far_pci.text[0] == '\0' ||
                             strcmp(link->far_pci.text, peer->pci.text) == 0)) {
            rate += link->rate > 0 ? link->rate : NAN;
        }
    }
    return rate;
}

static double lower(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : MIN(a, b);
}

double nvlink_limit(const Report *report, End one, End other) {
    const Device *const ends[] = {&report->devices[one], &report->devices[other]};
    return lower(nvlinks_toward(report, ends[0], ends[1]), nvlinks_toward(report, ends[1], ends[0]));
}

static double peer_limit(const Report *report, const Flow *flow) {
    const Device *const from = &report->devices[flow->from];
    const Device *const to = &report->devices[flow->to];
    if (flow->route == ROUTE_STAGED) {
        return lower(host_link_limit(from), host_link_limit(to));
    }
    const double nvlink = nvlink_limit(report, flow->from, flow->to);
    /* Without NVML, and on other vendors' cards, there may be links of which nothing is known here. */
    if (nvlink != 0 || nvml_fact(from, "index") == NULL || is_chip_to_chip(from)) {
        return nvlink > 0 ? nvlink : NAN;
    }
    return lower(limit_toward(from, to), limit_toward(to, from));
}

double result_limit(const Report *report, const Result *result) {
    const TransferMode *const mode = &result->path.mode;
    const Flow *const flow = &result->path.flow;
    if (mode->figure != METRIC_RATE || mode->api == API_CPU || result->cached) {
        return NAN;
    }
    const Device *const initiator = &report->devices[flow->initiator];
    switch (flow_kind(flow)) {
    case PATH_WITHIN_GPU:
        /* A copy reads and writes each byte, and counts it once. */
        return initiator->memory_limit > 0
                   ? initiator->memory_limit / (mode->operation == OPERATION_COPY ? 2 : 1)
                   : NAN;
    case PATH_PEER:
        return peer_limit(report, flow);
    case PATH_WITHIN_HOST:
        /* On the host's clock it was the driver's memcpy, which crosses no link. */
        return result->details.host_clock ? NAN : host_link_limit(initiator);
    default:
        return host_link_limit(initiator);
    }
}
