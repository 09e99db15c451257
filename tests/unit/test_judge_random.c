/* The rules of a verdict, on random machines: a sound one is never blamed, and a fault is blamed on its GPU
 * alone, whatever else is wrong, however the GPUs are numbered, and whether or not the report was saved. */
#include "health/judge.h"
#include "model/report_json.h"
#include "model/result_lookup.h"
#include "random_machine.h"

#include <math.h>

#define MACHINES 300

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

static bool touches(const Flow *flow, Endpoint gpu, Ways ways) {
    return ((ways & INWARD) != 0 && same_endpoint(flow->to, gpu)) ||
           ((ways & OUTWARD) != 0 && same_endpoint(flow->from, gpu));
}

/* The total of the copy's group follows. */
static void scale_copy(Report *report, TransferResult *copy, double factor) {
    const double loss = copy->base.summary.median * (1 - factor);
    set_rate(copy, copy->base.summary.median - loss);
    FOR_EACH_RESULT(other, report, as_transfer) {
        other->total -= copy->group != 0 && other->group == copy->group ? loss : 0;
    }
}

static void scale(Report *report, Endpoint gpu, PathKind kind, Ways ways, double factor) {
    FOR_EACH_RESULT(copy, report, as_transfer) {
        if (flow_kind(&copy->path.flow) == kind && touches(&copy->path.flow, gpu, ways)) {
            scale_copy(report, copy, factor);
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

/* Each path keeps its share of its limit. */
static void retrain(Report *report, Endpoint gpu, PcieLink link) {
    FOR_EACH_RESULT(copy, report, as_transfer) {
        copy->limit = transfer_limit(report, copy);
    }
    report_device(report, gpu)->links.pcie.loaded = link;
    FOR_EACH_RESULT(copy, report, as_transfer) {
        scale_copy(report, copy, transfer_limit(report, copy) / copy->limit);
    }
}

static void halve_lanes(Report *report, Endpoint gpu) {
    const Device *const device = report_device(report, gpu);
    const PcieLink link = device->links.pcie.loaded;
    /* A desktop's card may be meant to have fewer lanes, but not one. */
    retrain(report, gpu,
            (PcieLink){link.generation, gpu_market(device) == MARKET_DESKTOP ? 1 : MAX(link.width / 2, 1)});
}

static void halve_downloads(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_TO_HOST, BOTH_WAYS, 0.5);
}

static void halve_memory(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_WITHIN_GPU, BOTH_WAYS, 0.5);
}

static void drop_an_nvlink_or_fall_to_gen1(Report *report, Endpoint gpu) {
    Links *const links = &report_device(report, gpu)->links;
    if (links->nvlink_count > 0) {
        links->nvlinks[gpu.index].active = false;
    } else {
        retrain(report, gpu, (PcieLink){1, links->pcie.loaded.width});
    }
}

static void lower_memory_clock(Report *report, Endpoint gpu) {
    halve_memory(report, gpu);
    report_device(report, gpu)->memory_limit /= 2;
}

static void slow_some(Report *report, Endpoint gpu, PathKind kind, Method method, Traffic traffic,
                      double factor) {
    FOR_EACH_RESULT(copy, report, as_transfer) {
        const Path *const path = &copy->path;
        if (touches(&path->flow, gpu, BOTH_WAYS) && path->mode.method == method &&
            path->mode.traffic == traffic && (kind == PATH_KIND_COUNT || flow_kind(&path->flow) == kind)) {
            scale_copy(report, copy, factor);
        }
    }
}

static void slow_memory_kernels(Report *report, Endpoint gpu) {
    slow_some(report, gpu, PATH_WITHIN_GPU, METHOD_KERNEL, TRAFFIC_ALONE, 0.2);
}

static void slow_link_kernels(Report *report, Endpoint gpu) {
    slow_some(report, gpu, PATH_TO_GPU, METHOD_KERNEL, TRAFFIC_ALONE, 0.1);
}

static void slow_duplex(Report *report, Endpoint gpu) {
    slow_some(report, gpu, PATH_KIND_COUNT, METHOD_ENGINE, TRAFFIC_DUPLEX, 0.1);
}

static void gain_ecc_errors(Report *report, Endpoint gpu) {
    report_device(report, gpu)->status.ecc_uncorrected_gained = count_fact(true, 1);
}

static void share_the_host(Report *report, Endpoint gpu) {
    scale(report, gpu, PATH_TO_GPU, BOTH_WAYS, 0.78);
    scale(report, gpu, PATH_TO_HOST, BOTH_WAYS, 0.78);
}

static void put_memory_far(Report *report, Endpoint gpu) {
    FOR_EACH_RESULT(copy, report, as_transfer) {
        if (flow_touches_host(&copy->path.flow) && touches(&copy->path.flow, gpu, BOTH_WAYS)) {
            copy->details.landed_node = 1 - report_device(report, gpu)->numa_node;
            scale_copy(report, copy, 0.4);
        }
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
    plant_in_each(drop_an_nvlink_or_fall_to_gen1, 1, false);
    plant_in_each(slow_memory_kernels, 1, false);
    plant_in_each(slow_duplex, 1, false);
}

TEST(a_gpu_that_is_slow_with_its_peers_is_blamed_and_they_are_not) {
    plant_in_each(slow_row_and_column, 4, true);
    plant_in_each(slow_row, 4, true);
    plant_in_each(slow_column, 4, true);
}

typedef void Fault(Report *report, Endpoint gpu);

/* Faults with the same number lie in one part of a GPU. Part 0 is its host link, which PCIe peers use too. */
static const struct {
    Fault *plant;
    uint32_t part;
} faults[] = {{halve_host_link_unseen, 0},
              {halve_lanes, 0},
              {halve_downloads, 0},
              {drop_an_nvlink_or_fall_to_gen1, 0},
              {share_the_host, 0},
              {put_memory_far, 0},
              {slow_duplex, 0},
              {slow_row_and_column, 0},
              {slow_row, 0},
              {slow_column, 0},
              {halve_memory, 1},
              {lower_memory_clock, 1},
              {slow_memory_kernels, 1},
              {slow_link_kernels, 2},
              {gain_ecc_errors, 3}};

static Endpoint any_gpu(const Report *report, uint64_t *seed) {
    return gpu_endpoint(random_below(seed, report->device_count));
}

static void plant_some(Report *report, uint64_t *seed) {
    for (uint64_t count = random_below(seed, 4); count > 0; count--) {
        Fault *const plant = faults[random_below(seed, COUNT_OF(faults))].plant;
        plant(report, any_gpu(report, seed));
    }
}

/* The gravest severity, perhaps leaving out the findings that rest only on a comparison with another GPU. */
static Severity gravity(const Report *report, bool with_comparisons) {
    Severity gravest = SEVERITY_NOTE;
    FOR_EACH(finding, report->findings, report->finding_count) {
        const bool compares = finding->code == FINDING_ODD_ONE_OUT || finding->code == FINDING_ASYMMETRY;
        gravest = with_comparisons || !compares ? MAX(gravest, finding->severity) : gravest;
    }
    return gravest;
}

/* The gravest severity among the findings that name the GPU. */
static Severity blame_on(const Report *report, Endpoint gpu) {
    Severity gravest = SEVERITY_NOTE;
    FOR_EACH(finding, report->findings, report->finding_count) {
        FOR_EACH(named, finding->devices, finding->device_count) {
            gravest = same_endpoint(*named, gpu) ? MAX(gravest, finding->severity) : gravest;
        }
    }
    return gravest;
}

static void expect(const Report *report, bool holds, uint64_t machine) {
    for (size_t i = 0; !holds && i < report->finding_count; i++) {
        print_error("%s: %s\n", report->findings[i].name, report->findings[i].message);
    }
    if (!holds) {
        fail_msg("machine %d of %zu GPUs", (int)machine, report->device_count);
    }
}

/* A comparison is lost when its other side gets worse too, so only what stands by itself must last. */
TEST(making_a_machine_worse_never_improves_its_verdict) {
    for (uint64_t machine = 0, seed = 3; machine < 5 * MACHINES; machine++) {
        Report report;
        build_machine(&report, &seed, 1, false);
        Severity before = SEVERITY_NOTE;
        for (int step = 0; step < 4; step++, before = gravity(&report, false)) {
            const size_t fault = random_below(&seed, COUNT_OF(faults));
            const Endpoint gpu = any_gpu(&report, &seed);
            /* A circumstance that comes to light is news of the machine, and not a change for the worse. */
            if (faults[fault].plant != put_memory_far || step == 0) {
                faults[fault].plant(&report, gpu);
            }
            judge(&report);
            expect(&report, gravity(&report, true) >= before, machine);
        }
        report_free(&report);
    }
}

static bool has_finding_on(const Report *report, FindingCode code, Endpoint gpu) {
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (finding->code == code && same_endpoint(finding_device(finding, 0), gpu)) {
            return true;
        }
    }
    return false;
}

TEST(an_unrelated_fault_never_hides_one) {
    for (uint64_t machine = 0, seed = 4; machine < 10 * MACHINES; machine++) {
        Report report;
        build_machine(&report, &seed, 1, false);
        const size_t first = random_below(&seed, COUNT_OF(faults));
        const size_t second = random_below(&seed, COUNT_OF(faults));
        const Endpoint gpu = any_gpu(&report, &seed);
        faults[first].plant(&report, gpu);
        judge(&report);
        const FindingCode code = report.finding_count > 0 ? report.findings[0].code : FINDING_UNKNOWN;
        if (faults[first].part != faults[second].part && has_finding_on(&report, code, gpu) &&
            blame_on(&report, gpu) > SEVERITY_NOTE) {
            faults[second].plant(&report, any_gpu(&report, &seed));
            judge(&report);
            expect(&report, has_finding_on(&report, code, gpu), machine);
        }
        report_free(&report);
    }
}

static void read_and_judge(json_t *saved, Report *report) {
    Error error;
    report_init(report, "check");
    assert_true(report_from_json(saved, report, &error));
    json_decref(saved);
    judge(report);
}

TEST(a_saved_report_gets_the_live_verdict) {
    for (uint64_t machine = 0, seed = 5; machine < MACHINES; machine++) {
        Report live;
        Report saved;
        build_machine(&live, &seed, 1, false);
        plant_some(&live, &seed);
        live.has_request = true;
        live.request.gpus = (uint32_t)random_below(&seed, 4);
        live.request.floors.of[PATH_PEER] = one_in(&seed, 4) ? 20 : NAN;
        *APPEND(live.request.device_links, live.request.device_link_count) =
            (DeviceLink){text_copy("gpu0"), {3, 8}};
        *APPEND(live.request.ignored, live.request.ignored_count) = text_copy("memory-slow:gpu1");
        judge(&live);
        read_and_judge(report_to_json(&live), &saved);
        expect(&saved, saved.finding_count == live.finding_count && saved.check_count == live.check_count,
               machine);
        for (size_t i = 0; i < live.finding_count; i++) {
            expect(&saved,
                   saved.findings[i].code == live.findings[i].code &&
                       saved.findings[i].severity == live.findings[i].severity,
                   machine);
        }
        report_free(&live);
        report_free(&saved);
    }
}

static Endpoint mirrored(const Report *report, Endpoint endpoint) {
    return is_gpu(endpoint) ? gpu_endpoint(report->device_count - 1 - endpoint.index) : endpoint;
}

/* Makes `mirror` the same machine with its GPUs numbered from the other end. */
static void build_mirror(const Report *report, Report *mirror) {
    report_init(mirror, "check");
    for (size_t i = 0; i < report->device_count; i++) {
        const Device *const device = report_device(report, mirrored(report, gpu_endpoint(i)));
        Device *const copy = report_add_device(mirror);
        record_merge(&device_fields, copy, device);
        copy->id = gpu_endpoint(i);
        for (size_t peer = 0; peer < report->device_count; peer++) {
            copy->peers[API_CUDA][peer] = device->peers[API_CUDA][report->device_count - 1 - peer];
        }
    }
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        const Flow *const flow = &transfer->path.flow;
        TransferResult *const copy = add_copy(mirror, transfer->path.mode, mirrored(report, flow->from),
                                              mirrored(report, flow->to), flow->route);
        set_rate(copy, transfer->base.summary.median);
        copy->details = transfer->details;
        copy->group = transfer->group;
        copy->total = transfer->total;
    }
}

TEST(renumbering_the_gpus_moves_the_blame_with_them) {
    for (uint64_t machine = 0, seed = 6; machine < 3 * MACHINES; machine++) {
        Report report;
        Report mirror;
        build_machine(&report, &seed, 2, false);
        plant_some(&report, &seed);
        build_mirror(&report, &mirror);
        judge(&report);
        judge(&mirror);
        FOR_EACH_DEVICE(device, &report) {
            expect(&report, blame_on(&report, device->id) == blame_on(&mirror, mirrored(&report, device->id)),
                   machine);
        }
        report_free(&report);
        report_free(&mirror);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_machine_gets_neither_failure_nor_warning),
        cmocka_unit_test(a_fault_of_one_gpus_own_is_blamed_on_it),
        cmocka_unit_test(a_gpu_that_is_slow_with_its_peers_is_blamed_and_they_are_not),
        cmocka_unit_test(making_a_machine_worse_never_improves_its_verdict),
        cmocka_unit_test(an_unrelated_fault_never_hides_one),
        cmocka_unit_test(a_saved_report_gets_the_live_verdict),
        cmocka_unit_test(renumbering_the_gpus_moves_the_blame_with_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
