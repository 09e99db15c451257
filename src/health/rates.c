/* Findings from each GPU's own figures: its host link and its memory. */
#include "health/health.h"
#include "model/gpu_models.h"
#include "util/units.h"

#include <math.h>

static double rate_of(const Result *result) {
    return result != NULL ? result->summary.median : NAN;
}

static End gpu_of(const Result *result) {
    return result->path.flow.from != HOST ? result->path.flow.from : result->path.flow.to;
}

/* The most that the path could ever give: a link's reading may be stale, but its maximum is not. */
static double ceiling_of(const Report *report, const Result *result) {
    const Flow *const flow = &result->path.flow;
    const Device *const device = &report->devices[gpu_of(result)];
    const GpuModel *const model = report->origin[0] != '\0' ? gpu_model_of(device) : NULL;
    if (flow_kind(flow) == PATH_WITHIN_GPU) {
        return result->limit * MEMORY_CEILING_SHARE;
    }
    if (model != NULL) {
        /* The newest cards may have a generation more than the table credits them with. */
        const bool by_pcie = flow_touches_host(flow) || model->nvlinks == 0;
        return by_pcie && model->nvlinks < 18 ? pcie_rate(model->link) * LINK_CEILING_SHARE : NAN;
    }
    return (isnan(result->limit) ? NAN : fmax(result->limit, pcie_rate(device->links.maximum))) *
           LINK_CEILING_SHARE;
}

/* An integrated GPU's driver reports a memory clock and width that are not those of the memory it uses. */
static bool is_implausible(const Report *report, const Result *result) {
    return result_is_ok(result) && result->path.mode.figure == METRIC_RATE &&
           flow_kind(&result->path.flow) != PATH_WITHIN_HOST &&
           !gpu_is_slice(&report->devices[gpu_of(result)]) && !report->devices[gpu_of(result)].integrated &&
           result->summary.median > ceiling_of(report, result);
}

/* One finding for each GPU that sends or receives too fast, with its first such path. */
static void judge_ceilings(Case *trial) {
    Report *const report = trial->report;
    bool reported[DEVICE_MAX] = {false};
    for (Result *result = report->results; result < report->results + report->result_count; result++) {
        const Flow *const flow = &result->path.flow;
        if (!is_implausible(report, result)) {
            continue;
        }
        const End gpu = gpu_of(result);
        if (!reported[gpu]) {
            const double slack =
                flow_kind(flow) == PATH_WITHIN_GPU ? MEMORY_CEILING_SHARE : LINK_CEILING_SHARE;
            report_add_finding(report, FINDING_IMPLAUSIBLE, flow->from, flow->to,
                               "%s -> %s shows %.1f GB/s, but the hardware can carry only %.1f.",
                               gpu_title(report, flow->from).text, gpu_title(report, flow->to).text,
                               result->summary.median, ceiling_of(report, result) / slack);
        }
        reported[gpu] = true;
        (flow_kind(flow) == PATH_PEER ? trial->peers_explained : trial->host_explained)[gpu] = true;
    }
}

/* The best of the same path among like GPUs with the same limit, or NAN. */
static double best_of_siblings(const Report *report, const Result *own) {
    const End gpu = gpu_of(own);
    double best = NAN;
    for (End other = 0; other < (End)report->device_count; other++) {
        if (other == gpu || !gpus_are_alike(&report->devices[gpu], &report->devices[other])) {
            continue;
        }
        const Result *const theirs = judged_figure(report, own->path.flow.from == HOST ? HOST : other,
                                                   own->path.flow.to == HOST ? HOST : other);
        if (theirs != NULL && same_limit(own->limit, theirs->limit) && !is_implausible(report, theirs)) {
            best = fmax(best, theirs->summary.median);
        }
    }
    return best;
}

typedef enum { GRADE_SOUND, GRADE_LOW, GRADE_ODD, GRADE_SLOW } Grade;

typedef struct {
    Grade grade;
    Result *result;
    Label measure; /* what it was held against */
} Assessment;

/* With no limit to go by, only the model can say that a lone figure is low. */
static Assessment assess_by_model(const Report *report, Result *result) {
    const Device *const device = &report->devices[gpu_of(result)];
    const GpuModel *const model = gpu_model_of(device);
    const double rate = result->summary.median;
    if (flow_kind(&result->path.flow) == PATH_WITHIN_GPU) {
        const double full = model != NULL ? model->memory_rate / 2.0 : 0;
        return (Assessment){rate < full * MODEL_MEMORY_WARN_SHARE, result,
                            label("%.0f%% of the model's %.0f", 100 * rate / full, full)};
    }
    if (is_chip_to_chip(device)) {
        const bool fails =
            rate < CHIP_TO_CHIP_FAIL_RATE && report->origin[0] == '\0' && !gpu_is_slice(device);
        return (Assessment){fails ? GRADE_SLOW : rate < CHIP_TO_CHIP_WARN_RATE, result,
                            label("less than a sound NVLink-C2C gives")};
    }
    if (model != NULL && model->link.generation > 0) {
        const double full = pcie_rate(model->link);
        return (Assessment){rate < full * FAIL_SHARE, result,
                            label("%.0f%% of the %.1f that the card's %s carries", 100 * rate / full, full,
                                  link_name(model->link).text)};
    }
    return (Assessment){rate < GEN3_X16_LEAST_RATE, result, label("less than any Gen3 x16 link gives")};
}

static Assessment assess(const Report *report, Result *result) {
    if (result == NULL) {
        return (Assessment){0};
    }
    const bool local = flow_kind(&result->path.flow) == PATH_WITHIN_GPU;
    const bool is_slice = gpu_is_slice(&report->devices[gpu_of(result)]);
    const double share = result->summary.median / result->limit;
    const double siblings = best_of_siblings(report, result);
    const Label of_limit = label("%.0f%% of the limit of %.1f", 100 * share, result->limit);
    const bool is_encrypted = report->confidential && !local;
    /* A slice shares its link with other tenants; another tool's figure may have had company too. */
    if (share < FAIL_SHARE && !is_slice && !is_encrypted && report->origin[0] == '\0') {
        return (Assessment){GRADE_SLOW, result, of_limit};
    }
    if (result->summary.median < siblings * ODD_SHARE) {
        return (Assessment){GRADE_ODD, result, label("where a like GPU gives %.1f", siblings)};
    }
    if (is_encrypted) {
        return (Assessment){.result = result};
    }
    return isnan(share) ? assess_by_model(report, result)
                        : (Assessment){share < expected_share(report, result), result, of_limit};
}

/* The report lists the nodes whose memory this job may use. */
static bool is_out_of_reach(const Report *report, int32_t node) {
    const json_t *const nodes = json_object_get(report->host, "numa_nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        if (json_get_integer(json_array_get(nodes, i), "id") == node) {
            return false;
        }
    }
    return json_array_size(nodes) > 0;
}

/* Whether the host memory is known not to be on the GPU's node. */
static bool is_far(const Report *report, const Result *result) {
    const int32_t near = report->devices[gpu_of(result)].numa_node;
    const int32_t landed = result->details.landed_node;
    return result_is_misplaced(result) ||
           (near != NO_NODE && (landed != NO_NODE ? landed != near : is_out_of_reach(report, near)));
}

static void judge_host_link(Case *trial, End end) {
    static const FindingCode codes[] = {[GRADE_LOW] = FINDING_HOST_LINK_LOW,
                                        [GRADE_ODD] = FINDING_ODD_ONE_OUT,
                                        [GRADE_SLOW] = FINDING_HOST_LINK_SLOW};
    Report *const report = trial->report;
    const Device *const device = &report->devices[end];
    const Assessment ways[] = {assess(report, judged_figure(report, HOST, end)),
                               assess(report, judged_figure(report, end, HOST))};
    const bool down_is_worse =
        ways[1].grade > ways[0].grade ||
        (ways[1].grade == ways[0].grade && rate_of(ways[1].result) < rate_of(ways[0].result));
    const Assessment *const worst = &ways[down_is_worse];
    if (worst->grade == GRADE_SOUND || trial->host_explained[end]) {
        return;
    }
    trial->host_explained[end] = true;
    trial->link_is_sound[end] = worst->grade == GRADE_LOW || is_far(report, worst->result);
    const double rate = rate_of(worst->result);
    const double other_way = rate_of(ways[!down_is_worse].result);
    char evidence[320];
    TEXT_SET(evidence, "%s gets %.1f GB/s %s the host%s, %s.", gpu_title(report, end).text, rate,
             down_is_worse ? "to" : "from",
             isnan(other_way) ? "" : label(" (%.1f the other way)", other_way).text, worst->measure.text);
    if (is_far(report, worst->result)) {
        /* A binding that went astray has its finding already. */
        if (!result_is_misplaced(worst->result)) {
            report_add_finding(report, FINDING_NUMA_PLACEMENT, end, HOST,
                               "%s It is on NUMA node %d, and its host memory on another.", evidence,
                               device->numa_node);
        }
        return;
    }
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (ways[i].grade >= GRADE_ODD) {
            ways[i].result->suspect = true;
        }
    }
    const bool knows_link = device->links.loaded.generation > 0 && !is_chip_to_chip(device);
    report_add_finding(report, codes[worst->grade], end, HOST, "%s%s%s%s", evidence,
                       knows_link ? label(" Its link is %s.", link_name(device->links.loaded).text).text : "",
                       is_chip_to_chip(device) || (knows_link && (device->links.slot.generation > 0 ||
                                                                  worst->grade == GRADE_LOW))
                           ? ""
                           : links_that_explain(rate).text,
                       causes_on_gpu(report, end, true).text);
}

static void judge_memory(Report *report, End end) {
    static const FindingCode codes[] = {[GRADE_LOW] = FINDING_MEMORY_LOW,
                                        [GRADE_ODD] = FINDING_ODD_ONE_OUT,
                                        [GRADE_SLOW] = FINDING_MEMORY_SLOW};
    const Assessment memory = assess(report, judged_figure(report, end, end));
    if (memory.grade != GRADE_SOUND) {
        memory.result->suspect = memory.grade >= GRADE_ODD;
        report_add_finding(report, codes[memory.grade], end, HOST,
                           "%s copies within its memory at %.1f GB/s, %s.%s", gpu_title(report, end).text,
                           rate_of(memory.result), memory.measure.text,
                           causes_on_gpu(report, end, false).text);
    }
}

void judge_rates(Case *trial) {
    judge_ceilings(trial);
    for (End end = 0; end < (End)trial->report->device_count; end++) {
        if (gpu_is_judged(&trial->report->devices[end])) {
            judge_host_link(trial, end);
            judge_memory(trial->report, end);
        }
    }
}
