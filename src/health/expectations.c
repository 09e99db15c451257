/* Findings from what the user said the machine should have. */
#include "health/health.h"

const char *const floor_names[PATH_KIND_COUNT - 1] = {"host-to-gpu", "gpu-to-host", "within-gpu",
                                                      "gpu-to-gpu"};

bool expects_anything(const Expectations *expectations) {
    bool any = expectations->gpus > 0 || expectations->link.generation > 0;
    for (PathKind span = 0; span < PATH_KIND_COUNT; span++) {
        any = any || expectations->floors[span] > 0;
    }
    return any;
}

/* A GPU works if an API lists it and not all of its copies went wrong. */
static bool works(const Report *report, End end) {
    const Device *const device = &report->devices[end];
    bool tried = false;
    bool measured = false;
    for (const Result *result = report->results; result < report->results + report->result_count; result++) {
        if (result->path.flow.from == end || result->path.flow.to == end) {
            tried = tried || cause_is_fault(result->cause);
            measured = measured || result_is_ok(result);
        }
    }
    const bool is_listed = device_first_api(device) != API_CPU;
    return is_listed && !device->software && (measured || !tried);
}

/* The graphics built into a CPU must not make up for a missing card. */
static void judge_count(Report *report, int32_t expected) {
    int32_t cards = 0;
    int32_t integrated = 0;
    for (End end = 0; end < (End)report->device_count; end++) {
        const Device *const device = &report->devices[end];
        *(device->integrated && !device->nvidia ? &integrated : &cards) += works(report, end);
    }
    const int32_t working = cards > 0 ? cards : integrated;
    if (working < expected) {
        report_add_finding(report, FINDING_GPU_COUNT, HOST, HOST, "%d GPU%s, where %d %s expected.", working,
                           working == 1 ? " works" : "s work", expected, expected == 1 ? "is" : "are");
    }
}

static void judge_expected_link(Case *trial, End end) {
    Report *const report = trial->report;
    const PcieLink expected = trial->expectations->link;
    const PcieLink loaded = report->devices[end].links.loaded;
    const Hop narrowest = narrowest_hop(&report->devices[end]);
    if (loaded.generation == 0) {
        report_add_finding(report, FINDING_UNCHECKED, end, HOST,
                           "The link of %s under load is unknown, so --expect-link cannot be checked.",
                           gpu_title(report, end).text);
    } else if (loaded.generation < expected.generation || loaded.width < expected.width) {
        report_add_finding(report, FINDING_LINK_EXPECTED, end, HOST,
                           "%s runs at %s under load, where %s is expected.", gpu_title(report, end).text,
                           link_name(loaded).text, link_name(expected).text);
        trial->host_explained[end] = true;
    } else if (narrowest.pci != NULL && pcie_rate(narrowest.trained) < pcie_rate(expected)) {
        report_add_finding(report, FINDING_LINK_EXPECTED, end, HOST,
                           "%s reaches the host through %s at bridge %s, where %s is expected.",
                           gpu_title(report, end).text, link_name(narrowest.trained).text, narrowest.pci,
                           link_name(expected).text);
    }
}

/* One finding for each GPU's slowest path of that kind. Returns whether there was any to judge. */
static bool judge_floor(Report *report, PathKind span, End end, double floor) {
    const Result *slowest = NULL;
    for (End other = HOST; other < (End)report->device_count; other++) {
        const Flow flow = {.from = span == PATH_TO_GPU ? other : end,
                           .to = span == PATH_TO_GPU ? end : other};
        Result *const result = flow_kind(&flow) == span ? judged_figure(report, flow.from, flow.to) : NULL;
        if (result != NULL) {
            result->suspect |= result->summary.median < floor;
            slowest = slowest == NULL || result->summary.median < slowest->summary.median ? result : slowest;
        }
    }
    if (slowest != NULL && slowest->summary.median < floor) {
        const Flow *const flow = &slowest->path.flow;
        report_add_finding(report, FINDING_BELOW_MINIMUM, flow->from, flow->to,
                           "%s -> %s gets %.1f GB/s, under the floor of %g for %s.",
                           gpu_title(report, flow->from).text, gpu_title(report, flow->to).text,
                           slowest->summary.median, floor, floor_names[span - PATH_TO_GPU]);
    }
    return slowest != NULL;
}

void judge_expectations(Case *trial) {
    Report *const report = trial->report;
    const Expectations *const expectations = trial->expectations;
    judge_count(report, expectations->gpus);
    for (End end = 0; end < (End)report->device_count && expectations->link.generation > 0; end++) {
        if (gpu_is_judged(&report->devices[end])) {
            judge_expected_link(trial, end);
        }
    }
    for (PathKind span = PATH_TO_GPU; span < PATH_KIND_COUNT; span++) {
        bool judged = expectations->floors[span] == 0;
        for (End end = 0; end < (End)report->device_count && expectations->floors[span] > 0; end++) {
            const Device *const device = &report->devices[end];
            judged |= device->selected && !device->software && !gpu_is_busy(device) &&
                      judge_floor(report, span, end, expectations->floors[span]);
        }
        if (!judged) {
            report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                               "There is no %s figure to hold against --min.",
                               floor_names[span - PATH_TO_GPU]);
        }
    }
}
