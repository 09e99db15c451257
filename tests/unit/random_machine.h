/* Reports of random sound machines, for the property tests of the judge. */
#pragma once

#include "model/limits.h"
#include "unit.h"

#define GPU_MAX 8

/* Shares of the limit, from the least to the most that sound hardware is known to give. */
typedef struct {
    double least, most;
} Range;

static const Range host_shares = {0.76, 0.92};
static const Range memory_shares = {0.65, 0.90};
static const Range nvlink_shares = {0.81, 0.91};
static const Range near_shares = {0.80, 0.89};
static const Range across_shares = {0.57, 0.72};
static const Range staged_shares = {0.58, 0.75};
/* Shares of the same path's lone copy by engine. */
static const Range kernel_shares = {0.75, 1.0};
static const Range duplex_shares = {0.42, 0.94};
static const Range all_at_once_shares = {0.42, 1.0};

typedef struct {
    const char *name;
    PcieLink link;
    double memory_limit;
    uint32_t nvlinks;
} Card;

/* The first two sit on a board with NVSwitches. */
static const Card cards[] = {{"NVIDIA H100 80GB HBM3", {5, 16}, 3352, 18},
                             {"NVIDIA A100-SXM4-80GB", {4, 16}, 2039, 12},
                             {"NVIDIA L40S", {4, 16}, 864, 0},
                             {"NVIDIA GeForce RTX 5090", {5, 16}, 1792, 0},
                             {"Tesla T4", {3, 16}, 320, 0},
                             {"A card from next year", {5, 8}, 1200, 0}};

static inline double draw(uint64_t *seed, Range range) {
    return range.least + (range.most - range.least) * (double)random_below(seed, 1001) / 1000;
}

static inline bool one_in(uint64_t *seed, uint64_t count) {
    return random_below(seed, count) == 0;
}

static inline void set_rate(TransferResult *copy, double rate) {
    copy->base.summary = summarise(&rate, 1);
    copy->base.sample_count = 1;
}

static inline void add_bridge(Device *device, uint32_t bus, PcieLink link) {
    device->links.bridges_state = FACT_KNOWN;
    *APPEND(device->links.bridges, device->links.bridge_count) =
        (Bridge){.pci = pci_address(1, bus, 0, 0), .maximum = link};
}

static inline void add_gpu(Report *report, const Card *card, PcieLink slot, int32_t node, bool on_switch) {
    const uint32_t number = (uint32_t)report->device_count;
    Device *const device = report_add_device(report);
    text_assign(&device->name, "%s", card->name);
    device->pci = pci_address(0, number + 1, 0, 0);
    device->nvidia = device->selected = true;
    device->ordinal.of[API_CUDA] = (int32_t)number;
    device->numa_node = node;
    device->memory_limit = card->memory_limit;
    device->status.index = count_fact(true, number);
    const PcieLink link = lesser_link(slot, card->link);
    device->links.pcie = (PcieLinks){.loaded = link, .maximum = link, .card = card->link, .slot = slot};
    for (uint32_t i = 0; i < card->nvlinks; i++) {
        *APPEND(device->links.nvlinks, device->links.nvlink_count) =
            (NvLink){.index = i, .active = true, .rate = 25, .far_end = FAR_END_SWITCH};
    }
    add_bridge(device, number, slot);
    for (uint32_t port = 1; port <= 2 && on_switch; port++) {
        add_bridge(device, 64 * port + 8 * (uint32_t)node + number / 2, (PcieLink){5, 16});
    }
}

static inline Range range_of(const Report *report, const Flow *flow) {
    if (flow_kind(flow) != PATH_PEER) {
        return flow_kind(flow) == PATH_WITHIN_GPU ? memory_shares : host_shares;
    }
    if (flow->route == ROUTE_STAGED) {
        return staged_shares;
    }
    if (nvlink_limit(report, flow->from, flow->to) > 0) {
        return nvlink_shares;
    }
    return report_device(report, flow->from)->numa_node == report_device(report, flow->to)->numa_node
               ? near_shares
               : across_shares;
}

static inline TransferResult *add_copy(Report *report, TransferMode mode, Endpoint from, Endpoint to,
                                       Route route) {
    TransferResult *const copy = report_add_transfer(
        report, &(Path){mode, {from, to, is_host(from) ? to : from, route, NO_NODE}, GIB});
    copy->verified = true;
    return copy;
}

/* Adds the flows between the host and the GPUs from `first` on, as one group. */
static inline void add_group(Report *report, uint64_t *seed, Traffic traffic, size_t first) {
    const size_t count = traffic == TRAFFIC_DUPLEX ? 2 : report->device_count;
    const uint32_t group = (uint32_t)report->result_count;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        const Endpoint gpu = gpu_endpoint(traffic == TRAFFIC_DUPLEX ? first : i);
        const bool down = traffic == TRAFFIC_DUPLEX && i == 1;
        TransferResult *const copy = add_copy(report, (TransferMode){.traffic = traffic}, down ? gpu : HOST,
                                              down ? HOST : gpu, ROUTE_DIRECT);
        const double alone =
            report_first_on_path(report, copy->path.flow.from, copy->path.flow.to)->base.summary.median;
        set_rate(copy, alone * draw(seed, traffic == TRAFFIC_DUPLEX ? duplex_shares : all_at_once_shares));
        copy->group = group;
        total += copy->base.summary.median;
    }
    for (size_t i = report->result_count - count; i < report->result_count; i++) {
        as_transfer(report->results[i])->total = total;
    }
}

static inline void add_results(Report *report, uint64_t *seed, Route between_gpus) {
    FOR_HOST_AND_GPUS(from, report->device_count) {
        FOR_HOST_AND_GPUS(to, report->device_count) {
            const bool is_peer = is_gpu(from) && is_gpu(to) && !same_endpoint(from, to);
            const Route route = is_peer ? between_gpus : ROUTE_DIRECT;
            if (is_host(from) && is_host(to)) {
                continue;
            }
            if (is_peer) {
                report_device(report, from)->peers[API_CUDA][to.index] = route == ROUTE_DIRECT;
            }
            TransferResult *const copy = add_copy(report, (TransferMode){0}, from, to, route);
            set_rate(copy, transfer_limit(report, copy) * draw(seed, range_of(report, &copy->path.flow)));
            set_rate(add_copy(report, (TransferMode){.method = METHOD_KERNEL}, from, to, route),
                     copy->base.summary.median * draw(seed, kernel_shares));
        }
    }
    for (size_t gpu = 0; gpu < report->device_count; gpu++) {
        add_group(report, seed, TRAFFIC_DUPLEX, gpu);
    }
    if (report->device_count > 1) {
        add_group(report, seed, TRAFFIC_ALL, 0);
    }
}

/* `uniform` leaves out mixed cards and slots, so that every GPU has its like. */
static inline void build_machine(Report *report, uint64_t *seed, uint32_t fewest, bool uniform) {
    report_init(report, "check");
    const uint64_t count = fewest + random_below(seed, GPU_MAX - fewest + 1);
    const Card *const usual = &cards[random_below(seed, COUNT_OF(cards))];
    const bool may_vary = !uniform && usual->nvlinks == 0;
    const bool is_mixed = may_vary && one_in(seed, 2);
    const bool has_two_sockets = one_in(seed, 2);
    const bool has_switches = one_in(seed, 2);
    for (uint64_t i = 0; i < count; i++) {
        const Card *const card = is_mixed ? &cards[2 + random_below(seed, COUNT_OF(cards) - 2)] : usual;
        const PcieLink poorer = {3 + (uint32_t)random_below(seed, 3), 8U << random_below(seed, 2)};
        add_gpu(report, card, may_vary && one_in(seed, 4) ? poorer : card->link,
                has_two_sockets && i >= count / 2, has_switches);
    }
    add_results(report, seed, usual->nvlinks > 0 || one_in(seed, 2) ? ROUTE_DIRECT : ROUTE_STAGED);
}
