/* Random machines: a sound one never fails, and a planted fault is blamed on its GPU alone. */
#include "health/judge.h"
#include "model/limits.h"
#include "unit.h"

#define MACHINES 600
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

static double draw(uint64_t *seed, Range range) {
    return range.least + (range.most - range.least) * (double)random_below(seed, 1001) / 1000;
}

static bool one_in(uint64_t *seed, uint64_t count) {
    return random_below(seed, count) == 0;
}

static void add_bridge(Device *device, uint32_t bus, PcieLink link) {
    *APPEND(device->links.bridges, device->links.bridge_count) =
        (Bridge){.pci = pci_address(1, bus, 0, 0), .maximum = link};
}

static void add_gpu(Report *report, const Card *card, PcieLink slot, int32_t node, bool on_switch) {
    const uint32_t number = (uint32_t)report->device_count;
    Device *const device = report_add_device(report);
    text_assign(&device->name, "%s", card->name);
    device->pci = pci_address(0, number + 1, 0, 0);
    device->nvidia = device->selected = true;
    device->ordinal.of[API_CUDA] = (int32_t)number;
    device->numa_node = node;
    device->memory_limit = card->memory_limit;
    device->status.index = count_fact(true, number);
    const PcieLink link = {MIN(slot.generation, card->link.generation), MIN(slot.width, card->link.width)};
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

static Range range_of(const Report *report, const Flow *flow) {
    if (flow_kind(flow) != PATH_PEER) {
        return flow_kind(flow) == PATH_WITHIN_GPU ? memory_shares : host_shares;
    }
    if (flow->route == ROUTE_STAGED) {
        return staged_shares;
    }
    if (nvlink_limit(report, flow->from, flow->to) > 0) {
        return nvlink_shares;
    }
    return report->devices[flow->from.index].numa_node == report->devices[flow->to.index].numa_node
               ? near_shares
               : across_shares;
}

static void add_results(Report *report, uint64_t *seed, Route between_gpus) {
    FOR_HOST_AND_GPUS(from, report->device_count) {
        FOR_HOST_AND_GPUS(to, report->device_count) {
            Flow flow = {from, to, is_host(from) ? to : from, ROUTE_DIRECT, NO_NODE};
            if (flow_kind(&flow) == PATH_WITHIN_HOST) {
                continue;
            }
            flow.route = flow_kind(&flow) == PATH_PEER ? between_gpus : ROUTE_DIRECT;
            TransferResult *const copy = report_add_transfer(report, &(Path){.flow = flow, .bytes = GIB});
            copy->verified = true;
            const double rate = transfer_limit(report, copy) * draw(seed, range_of(report, &flow));
            copy->base.summary = summarise(&rate, 1);
        }
    }
}

/* `uniform` leaves out mixed cards and slots, so that every GPU has its like. */
static void build_machine(Report *report, uint64_t *seed, uint32_t fewest, bool uniform) {
    report_init(report, "check");
    const uint64_t count = fewest + random_below(seed, GPU_MAX - fewest + 1);
    const Card *const usual = &cards[random_below(seed, COUNT_OF(cards))];
    const bool is_mixed = !uniform && usual->nvlinks == 0 && one_in(seed, 2);
    const bool has_two_sockets = one_in(seed, 2);
    const bool has_switches = one_in(seed, 2);
    for (uint64_t i = 0; i < count; i++) {
        const Card *const card = is_mixed ? &cards[2 + random_below(seed, COUNT_OF(cards) - 2)] : usual;
        const PcieLink poorer = {3 + (uint32_t)random_below(seed, 3), 4U << random_below(seed, 3)};
        add_gpu(report, card, !uniform && one_in(seed, 4) ? poorer : card->link,
                has_two_sockets && i >= count / 2, has_switches);
    }
    add_results(report, seed, usual->nvlinks > 0 || one_in(seed, 2) ? ROUTE_DIRECT : ROUTE_STAGED);
}

/* Fails the test unless exactly `due` findings are as grave as `severity`, all about `culprit` alone. */
static void expect_blame(Report *report, Severity severity, size_t due, Endpoint culprit, uint64_t machine) {
    judge(report);
    size_t found = 0;
    size_t right = 0;
    for (const Finding *finding = report->findings; finding < report->findings + report->finding_count;
         finding++) {
        if (finding_kinds[finding->code].severity >= severity) {
            found++;
            right += finding->device_count == 1 && same_endpoint(finding->devices[0], culprit);
        }
    }
    if (found != due || right != due) {
        for (size_t i = 0; i < report->finding_count; i++) {
            print_error("%s\n", report->findings[i].message);
        }
        fail_msg("machine %d of %zu GPUs, culprit %s", (int)machine, report->device_count,
                 endpoint_name(culprit).text);
    }
    assert_int_equal(report_exit_code(report), due > 0 ? EXIT_FAULT : EXIT_OK);
    report_free(report);
}

TEST(a_sound_machine_gets_neither_failure_nor_warning) {
    for (uint64_t machine = 0, seed = 1; machine < 5 * MACHINES; machine++) {
        Report report;
        build_machine(&report, &seed, 1, false);
        expect_blame(&report, SEVERITY_WARN, 0, HOST, machine);
    }
}

typedef enum { INWARD = 1, OUTWARD = 2, BOTH_WAYS = 3 } Ways;

static void scale(Report *report, Endpoint gpu, PathKind kind, Ways ways, double factor) {
    FOR_EACH_RESULT(result, report, as_transfer) {
        const Flow *const flow = &result->path.flow;
        if (flow_kind(flow) == kind && (((ways & INWARD) != 0 && same_endpoint(flow->to, gpu)) ||
                                        ((ways & OUTWARD) != 0 && same_endpoint(flow->from, gpu)))) {
            const double rate = result->base.summary.median * factor;
            result->base.summary = summarise(&rate, 1);
        }
    }
}

static void halve_host_link_unseen(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_TO_GPU, BOTH_WAYS, 0.5);
    scale(report, gpu, PATH_TO_HOST, BOTH_WAYS, 0.5);
    if (report->devices[gpu.index].links.nvlink_count == 0) {
        scale(report, gpu, PATH_PEER, BOTH_WAYS, 0.5);
    }
}

static void halve_lanes(Report *report, Endpoint gpu) {
    halve_host_link_unseen(report, gpu);
    report->devices[gpu.index].links.pcie.loaded.width /= 2;
}

static void halve_downloads(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_TO_HOST, BOTH_WAYS, 0.5);
}

static void halve_memory(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_WITHIN_GPU, BOTH_WAYS, 0.5);
}

static void drop_an_nvlink_or_a_generation(Report *report, Endpoint gpu) {
    Links *const links = &report->devices[gpu.index].links;
    if (links->nvlink_count > 0) {
        links->nvlinks[gpu.index].active = false;
    } else {
        halve_host_link_unseen(report, gpu);
        links->pcie.loaded.generation--;
    }
}

static void slow_row_and_column(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_PEER, BOTH_WAYS, 0.4);
}

static void slow_row(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_PEER, OUTWARD, 0.4);
}

static void slow_column(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_PEER, INWARD, 0.4);
}

static void plant_in_each(void (*plant)(Report *, Endpoint), uint32_t fewest, bool uniform) {
    for (uint64_t machine = 0, seed = 2; machine < MACHINES; machine++) {
        Report report;
        build_machine(&report, &seed, fewest, uniform);
        const Endpoint culprit = gpu_endpoint(random_below(&seed, report.device_count));
        plant(&report, culprit);
        expect_blame(&report, SEVERITY_FAIL, 1, culprit, machine);
    }
}

TEST(a_fault_of_one_gpus_own_is_blamed_on_it) {
    plant_in_each(halve_host_link_unseen, 1, false);
    plant_in_each(halve_lanes, 1, false);
    plant_in_each(halve_downloads, 1, false);
    plant_in_each(halve_memory, 1, false);
    plant_in_each(drop_an_nvlink_or_a_generation, 1, false);
}

TEST(a_gpu_that_is_slow_with_its_peers_is_blamed_and_they_are_not) {
    plant_in_each(slow_row_and_column, 4, true);
    plant_in_each(slow_row, 4, true);
    plant_in_each(slow_column, 4, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_machine_gets_neither_failure_nor_warning),
        cmocka_unit_test(a_fault_of_one_gpus_own_is_blamed_on_it),
        cmocka_unit_test(a_gpu_that_is_slow_with_its_peers_is_blamed_and_they_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
