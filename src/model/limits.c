#include "model/limits.h"

#include "model/gpu_models.h"
#include "model/selector.h"

#include <math.h>
#include <string.h>

/* GB/s of a Thunderbolt or USB4 cable. An enclosure for 80 Gb/s has a Gen4 link, though so have some for 40.
 */
#define TUNNEL_40_RATE 5.0
#define TUNNEL_80_RATE 10.0

/* The first bridge faces the GPU. Each later pair is a switch's upstream port and the port above it. */
bool hop_at(const Device *device, size_t index, Hop *hop) {
    const size_t lower_index = 1 + 2 * index;
    if (lower_index + 1 >= device->links.bridge_count) {
        return false;
    }
    const Bridge *const lower = &device->links.bridges[lower_index];
    const Bridge *const upper = lower + 1;
    hop->pci = lower->pci.text;
    const bool is_real = !lower->disproved && !upper->disproved && !is_tunnelled(&device->links);
    hop->supported = is_real ? lesser_link(lower->maximum, upper->maximum) : (PcieLink){0};
    hop->trained = is_real && lower->loaded.generation > 0 ? lower->loaded : hop->supported;
    return true;
}

Hop narrowest_hop(const Device *device) {
    Hop narrowest = {.trained = device->links.pcie.loaded};
    Hop hop;
    for (size_t i = 0; hop_at(device, i, &hop); i++) {
        if (pcie_rate(hop.trained) < pcie_rate(narrowest.trained)) {
            narrowest = hop;
        }
    }
    return narrowest;
}

PcieLink wired_link(const Device *device) {
    const PcieLinks *const pcie = &device->links.pcie;
    const GpuModel *const model = gpu_model_of(device);
    PcieLink wired = pcie->card.generation > 0 ? pcie->card : pcie->maximum;
    if (model != NULL && model->link.width > 0) {
        wired.width = MIN(wired.width, MAX(model->link.width, pcie->loaded.width));
    }
    return wired;
}

PcieLink declared_link(const Report *report, const Device *device) {
    PcieLink link = report->request.link;
    FOR_EACH(entry, report->request.device_links, report->request.device_link_count) {
        link = selector_text_matches(entry->device, report, device->id) ? entry->link : link;
    }
    return link;
}

PcieLink link_due(const Report *report, const Device *device) {
    const PcieLink declared = declared_link(report, device);
    return declared.generation > 0 ? declared : lesser_link(device->links.pcie.maximum, wired_link(device));
}

double host_link_limit(const Device *device) {
    bool bypasses_pcie = device->integrated || is_chip_to_chip(device);
    FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
        bypasses_pcie = bypasses_pcie || link->far_end == FAR_END_CPU;
    }
    const double limit = bypasses_pcie ? NAN : pcie_rate(narrowest_hop(device).trained);
    const double cable = device->links.pcie.loaded.generation > 3 ? TUNNEL_80_RATE : TUNNEL_40_RATE;
    return is_tunnelled(&device->links) && cable < limit ? cable : limit;
}

static bool has_hop(const Device *device, const char *pci) {
    Hop hop;
    for (size_t i = 0; hop_at(device, i, &hop); i++) {
        if (strcmp(hop.pci, pci) == 0) {
            return true;
        }
    }
    return false;
}

/* The slowest link between a GPU and the first switch that it shares with its peer. */
static double pcie_toward(const Device *device, const Device *peer) {
    double limit = pcie_rate(device->links.pcie.loaded);
    Hop hop;
    for (size_t i = 0; hop_at(device, i, &hop) && !has_hop(peer, hop.pci); i++) {
        limit = pcie_rate(hop.trained) < limit ? pcie_rate(hop.trained) : limit;
    }
    return limit;
}

/* Old drivers give only the address of a link's far end, so only those need the search. */
static bool ends_at_gpu(const Report *report, const NvLink *link) {
    if (link->far_end != FAR_END_UNKNOWN) {
        return link->far_end == FAR_END_GPU;
    }
    FOR_EACH_DEVICE(device, report) {
        if (strcmp(link->far_pci.text, device->pci.text) == 0) {
            return true;
        }
    }
    return false;
}

/* A link to a switch serves every peer. A link to a GPU serves only that GPU. */
static double nvlinks_toward(const Report *report, const Device *device, const Device *peer) {
    double rate = 0;
    FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
        if (link->active && (link->far_pci.text[0] == '\0' || !ends_at_gpu(report, link) ||
                             strcmp(link->far_pci.text, peer->pci.text) == 0)) {
            rate += link->rate > 0 ? link->rate : NAN;
        }
    }
    return IS_KNOWN(device->status.nvlink_bandwidth_share)
               ? rate * device->status.nvlink_bandwidth_share.value
               : rate;
}

static double lower_limit(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : MIN(a, b);
}

double nvlink_limit(const Report *report, Endpoint one, Endpoint other) {
    const Device *const ends[] = {report_device(report, one), report_device(report, other)};
    /* An output does not show where links lead, and only on a switch do they all serve every pair. */
    if (report_is_imported(report) && !reaches_nvlink_switch(&ends[0]->links)) {
        return 0;
    }
    return lower_limit(nvlinks_toward(report, ends[0], ends[1]), nvlinks_toward(report, ends[1], ends[0]));
}

static double peer_limit(const Report *report, const Flow *flow) {
    const Device *const from = report_device(report, flow->from);
    const Device *const to = report_device(report, flow->to);
    if (flow->route == ROUTE_STAGED) {
        return lower_limit(host_link_limit(from), host_link_limit(to));
    }
    const double nvlink = nvlink_limit(report, flow->from, flow->to);
    /* Unless its vendor's library saw the GPU, it may have links that the report does not list. */
    if (nvlink != 0 || from->status.index.state == FACT_UNREAD || is_chip_to_chip(from) ||
        report_is_imported(report)) {
        return nvlink > 0 ? nvlink : NAN;
    }
    return lower_limit(pcie_toward(from, to), pcie_toward(to, from));
}

double transfer_limit(const Report *report, const TransferResult *transfer) {
    const TransferMode *const mode = &transfer->path.mode;
    const Flow *const flow = &transfer->path.flow;
    if (mode->metric != METRIC_RATE || mode->api == API_CPU || transfer->cached) {
        return NAN;
    }
    const Device *const initiator = report_device(report, flow->initiator);
    switch (flow_kind(flow)) {
    case PATH_WITHIN_GPU:
        /* A copy reads and writes each byte, and counts it once. */
        return initiator->memory_limit > 0
                   ? initiator->memory_limit / (mode->operation == OPERATION_COPY ? 2 : 1)
                   : NAN;
    case PATH_PEER:
        return peer_limit(report, flow);
    case PATH_WITHIN_HOST:
        /* A copy that the host's clock timed was the driver's memcpy, which crosses no link. */
        return transfer->details.host_clock ? NAN : host_link_limit(initiator);
    default:
        return host_link_limit(initiator);
    }
}
