/* The most that the hardware could carry. */
#include "judge/judge.h"

#include <math.h>
#include <string.h>

double pcie_rate(PcieLink link) {
    /* GB/s a lane: the line rate less 8b/10b, 128b/130b or, from Gen6, the flit's overhead. */
    static const double lanes[] = {NAN,        2.5 / 10,   5.0 / 10,        16.0 / 16.25,
                                   32 / 16.25, 64 / 16.25, 8 * 242.0 / 256, 16 * 242.0 / 256};
    return link.generation < COUNT_OF(lanes) && link.width > 0 ? lanes[link.generation] * link.width : NAN;
}

static double host_link_limit(const Device *device) {
    const Links *const links = &device->links;
    bool has_other_way = device->integrated || links->chip_to_chip;
    for (uint32_t i = 0; i < links->nvlink_count; i++) {
        has_other_way = has_other_way || links->nvlinks[i].far_end == FAR_END_CPU;
    }
    return has_other_way ? NAN : pcie_rate(links->loaded);
}

/* Zero if no NVLink joins them. Links to a switch serve every peer; others, only the GPU at their far end. */
static double nvlink_limit(const Report *report, const Device *device, const Device *peer) {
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

static double peer_limit(const Report *report, const Flow *flow) {
    const Device *const from = &report->devices[flow->from];
    const Device *const to = &report->devices[flow->to];
    if (flow->route == ROUTE_DIRECT) {
        const double nvlink = lower(nvlink_limit(report, from, to), nvlink_limit(report, to, from));
        /* Other vendors have links of their own, of which nothing is known here. */
        if (nvlink != 0 || !from->nvidia) {
            return nvlink > 0 ? nvlink : NAN;
        }
    }
    return lower(host_link_limit(from), host_link_limit(to));
}

double result_limit(const Report *report, const Result *result) {
    const Style *const style = &result->path.style;
    const Flow *const flow = &result->path.flow;
    if (style->figure != FIGURE_RATE || style->api == API_CPU || result->cached) {
        return NAN;
    }
    const Device *const initiator = &report->devices[flow->initiator];
    switch (flow_span(flow)) {
    case SPAN_LOCAL:
        /* A copy reads and writes each byte, and counts it once. */
        return initiator->memory_limit > 0
                   ? initiator->memory_limit / (style->operation == OPERATION_COPY ? 2 : 1)
                   : NAN;
    case SPAN_PEER:
        return peer_limit(report, flow);
    case SPAN_HOST:
        /* On the host's clock it was the driver's memcpy, which crosses no link. */
        return result->means.host_clock ? NAN : host_link_limit(initiator);
    default:
        return host_link_limit(initiator);
    }
}
