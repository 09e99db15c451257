/* The order in which health is judged, and the findings that compare one figure with another. */
#include "health/health.h"

#include "util/units.h"

#include <math.h>

static bool end_is_judged(const Report *report, End end) {
    return end == HOST || gpu_is_judged(&report->devices[end]);
}

/* Whether nothing that has been found already accounts for a figure on this path. */
static bool is_open(const Case *trial, const Result *result) {
    if (result == NULL || result->suspect) {
        return false;
    }
    const End ends[] = {result->path.flow.from, result->path.flow.to};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i] != HOST && (!gpu_is_judged(&trial->report->devices[ends[i]]) ||
                                trial->host_explained[ends[i]] || trial->peers_explained[ends[i]])) {
            return false;
        }
    }
    return true;
}

/* Says the worst of several cases in one finding. */
typedef struct {
    const Result *result;
    double other, share;
    uint32_t count;
} Worst;

static void consider(Worst *worst, const Result *result, double rate, double other, double threshold) {
    if (rate < other * threshold) {
        if (worst->count == 0 || rate / other < worst->share) {
            *worst = (Worst){result, other, rate / other, worst->count};
        }
        worst->count++;
    }
}

static void report_worst(Report *report, FindingCode code, const Worst *worst, const char *first,
                         const char *second) {
    if (worst->count > 0) {
        const Flow *const flow = &worst->result->path.flow;
        report_add_finding(
            report, code, flow->from, flow->to, "%s -> %s gets %.1f GB/s%s, and %.1f %s%s.",
            gpu_title(report, flow->from).text, gpu_title(report, flow->to).text, worst->share * worst->other,
            first, worst->other, second,
            worst->count > 1
                ? label("; %u more path%s alike", worst->count - 1, worst->count > 2 ? "s are" : " is").text
                : "");
    }
}

/* The rate of the same copy when its destination makes it, or NAN. */
static double rate_when_pulled(const Report *report, const Result *pushed) {
    Path pulled = pushed->path;
    pulled.flow.initiator = pulled.flow.to;
    for (const Result *result = report->results; result < report->results + report->result_count; result++) {
        if (flow_kind(&pulled.flow) == PATH_PEER && result_is_ok(result) &&
            result->path.bytes == pulled.bytes && path_compare_series(&result->path, &pulled) == 0) {
            return result->summary.median;
        }
    }
    return NAN;
}

static void judge_comparisons(const Case *trial) {
    Report *const report = trial->report;
    Worst uneven = {0};
    Worst pulls = {0};
    Worst kernels = {0};
    Worst dips = {0};
    uint32_t staged = 0;
    bool wastes_nvlink = false;
    for (End from = HOST; from < (End)report->device_count; from++) {
        for (End to = HOST; to < (End)report->device_count; to++) {
            const Result *const result = from != HOST || to != HOST ? judged_figure(report, from, to) : NULL;
            if (!is_open(trial, result)) {
                continue;
            }
            const double rate = result->summary.median;
            const Result *const back = judged_figure(report, to, from);
            const Result *const kernel =
                evidence_for(report, from, to, METHOD_KERNEL, result->path.flow.route);
            consider(&uneven, result, rate,
                     is_open(trial, back) && back->path.flow.route == result->path.flow.route
                         ? back->summary.median
                         : NAN,
                     ASYMMETRY_SHARE);
            consider(&kernels, result,
                     kernel != NULL && from != to && result->path.flow.route == ROUTE_DIRECT
                         ? kernel->summary.median
                         : NAN,
                     rate, KERNEL_SHARE);
            consider(&pulls, result, rate_when_pulled(report, result), rate, PULLED_SHARE);
            consider(&dips, result, result->summary.p5, rate, DIP_SHARE);
            if (result->path.flow.route == ROUTE_STAGED &&
                !device_reaches(&report->devices[from], &report->devices[to], result->path.mode.api)) {
                staged++;
                wastes_nvlink = wastes_nvlink || nvlink_limit(report, from, to) > 0;
            }
        }
    }
    report_worst(report, FINDING_ASYMMETRY, &uneven, "", "the other way");
    report_worst(report, FINDING_ASYMMETRY, &pulls, " when pulled", "when pushed");
    report_worst(report, FINDING_KERNEL_SLOW, &kernels, " by kernel", "by engine");
    if (report->is_check) {
        report_worst(report, FINDING_DIP, &dips, " in its slowest samples", "as a rule");
    }
    if (report->is_check && staged > 0) {
        report_add_finding(report, FINDING_NO_PEER_ACCESS, HOST, HOST,
                           "%u path%s between GPUs had no peer access, and %s staged through the host%s.",
                           staged, plural(staged), staged > 1 ? "were" : "was",
                           wastes_nvlink ? ", although NVLinks are active: see that Fabric Manager runs"
                                         : "");
    }
}

/* The slowest of a group's flows when alone; NAN if any of them was not measured so, or is not to be judged.
 * Copies under a quarter of the lone ones' size are slower for that reason alone. */
static double slowest_alone(const Report *report, const Result *first, const Result *end) {
    double slowest = INFINITY;
    for (const Result *member = first; member < end; member++) {
        const Flow *const flow = &member->path.flow;
        const Result *const alone =
            evidence_for(report, flow->from, flow->to, member->path.mode.method, flow->route);
        if (alone == NULL || alone->path.mode.api != member->path.mode.api ||
            member->path.mode.memory != MEMORY_PINNED || member->path.bytes < alone->path.bytes / 4 ||
            !end_is_judged(report, flow->from) || !end_is_judged(report, flow->to)) {
            return NAN;
        }
        slowest = MIN(slowest, alone->summary.median);
    }
    return slowest;
}

static void judge_groups(Report *report) {
    bool reported = false;
    Result *const last = report->results + report->result_count;
    for (Result *first = report->results, *end = first; first < last; first = end) {
        while (end < last && end->group == first->group) {
            end++;
        }
        const bool is_judged =
            first->group != 0 && end - first > 1 && first->path.mode.method == METHOD_ENGINE;
        const double alone = is_judged ? slowest_alone(report, first, end) : NAN;
        if (!(first->total < alone * COLLAPSE_SHARE)) {
            continue;
        }
        char flows[400] = "";
        for (Result *member = first; member < end; member++) {
            member->suspect = true;
            TEXT_APPEND(flows, "%s%s -> %s", member > first ? ", " : "",
                        gpu_title(report, member->path.flow.from).text,
                        gpu_title(report, member->path.flow.to).text);
        }
        const Flow *const flow = &first->path.flow;
        const bool among_peers = flow_kind(flow) == PATH_PEER;
        if (!reported) {
            report_add_finding(
                report, FINDING_COLLAPSE, flow->from, flow->to,
                "%d flows%s total %.1f GB/s together, though the slowest gets %.1f alone: %s.%s",
                (int)(end - first),
                !among_peers                    ? ""
                : flow->initiator == flow->from ? ", pushed,"
                                                : ", pulled,",
                first->total, alone, flows,
                among_peers ? causes_between(report, flow->from, flow->to).text : "");
        }
        reported = true;
    }
}

static void judge_presence(Report *report) {
    const json_t *const lost = json_object_get(report->host, "lost_gpus");
    for (size_t i = 0; i < json_array_size(lost); i++) {
        report_add_finding(
            report, FINDING_GPU_LOST, HOST, HOST,
            "The GPU with nvidia-smi index %d does not answer; it has most likely fallen off the bus.",
            (int)json_integer_value(json_array_get(lost, i)));
    }
    for (End end = 0; end < (End)report->device_count; end++) {
        const Device *const device = &report->devices[end];
        if (device->selected && gpu_is_busy(device)) {
            report_add_finding(report, FINDING_GPU_IN_USE, end, HOST, "%s was %.0f%% busy with other work.",
                               gpu_title(report, end).text,
                               json_number_value(nvml_fact(device, "utilization_percent")));
        }
    }
}

static bool has_figure(const Report *report, End end) {
    for (const Result *result = report->results; result < report->results + report->result_count; result++) {
        if (result_is_ok(result) && (result->path.flow.from == end || result->path.flow.to == end)) {
            return true;
        }
    }
    return false;
}

/* What a verdict does not cover. Another tool's output may be about some of the machine's GPUs only. */
static void judge_basis(Report *report) {
    const Result *cached = NULL;
    bool verified = true;
    for (const Result *result = report->results; result < report->results + report->result_count; result++) {
        const End gpu = result->path.flow.from;
        verified = verified && (result->verified || !result_is_ok(result));
        if (cached == NULL && result->cached && gpu != HOST && judged_figure(report, gpu, gpu) == NULL) {
            cached = result;
        }
    }
    if (cached != NULL) {
        report_add_finding(report, FINDING_CACHE_SIZED, cached->path.flow.from, HOST,
                           "The copy within %s, %.1f GB/s counting reads and writes, is of %s: the cache may "
                           "have served it, so it is not the memory's speed.",
                           end_name(cached->path.flow.from).text, 2 * cached->summary.median,
                           format_size(cached->path.bytes).text);
    }
    if (report->confidential) {
        report_add_finding(
            report, FINDING_CONFIDENTIAL, HOST, HOST,
            "Confidential computing is on, so copies over PCIe are encrypted, and far slower than the link.");
    }
    if (!verified) {
        report_add_finding(report, FINDING_UNVERIFIED, HOST, HOST,
                           "The data behind these figures%s was not verified by busmeter.",
                           report->origin[0] != '\0' ? label(", from %s,", report->origin).text : "");
    }
    for (End end = 0;
         end < (End)report->device_count && report->origin[0] == '\0' && report_exit_code(report) == EXIT_OK;
         end++) {
        const Device *const device = &report->devices[end];
        const bool is_covered = device->integrated ? has_figure(report, end)
                                                   : judged_figure(report, HOST, end) != NULL ||
                                                         judged_figure(report, end, HOST) != NULL;
        if (device->selected && !device->software && !is_covered) {
            report_add_finding(report, FINDING_UNCHECKED, end, HOST,
                               "%s has no figure for its host link that is large enough to judge.",
                               gpu_title(report, end).text);
        }
    }
}

void judge_health(Report *report, const Expectations *expectations) {
    Case trial = {.report = report, .expectations = expectations};
    judge_presence(report);
    judge_links(&trial);
    judge_expectations(&trial);
    judge_rates(&trial);
    judge_peers(&trial);
    judge_groups(report);
    judge_comparisons(&trial);
    judge_coverage(report);
    if (report->is_check) {
        judge_basis(report);
    }
}
