/* Checks of each GPU's own figures: its host link and its memory. */
#include "health/causes.h"
#include "health/check.h"
#include "model/gpu_models.h"

#include <math.h>

static const Device *gpu_of(const Report *report, const TransferResult *copy) {
    return report_device(report, is_gpu(copy->path.flow.from) ? copy->path.flow.from : copy->path.flow.to);
}

/* The most that the path could ever give: a link's reading may be stale, but its maximum is not. */
static double ceiling_of(const Report *report, const TransferResult *copy) {
    const Flow *const flow = &copy->path.flow;
    const Device *const device = gpu_of(report, copy);
    if (flow_kind(flow) == PATH_WITHIN_GPU) {
        return copy->limit;
    }
    const GpuModel *const model = report_is_imported(report) ? gpu_model_of(device) : NULL;
    if (model != NULL) {
        /* The newest cards may have a generation more than the table credits them with. */
        const bool by_pcie = flow_touches_host(flow) || model->nvlinks == 0;
        return by_pcie && model->nvlinks < 18 ? pcie_rate(model->link) : NAN;
    }
    return isnan(copy->limit) ? NAN : fmax(copy->limit, pcie_rate(device->links.pcie.maximum));
}

/* An integrated GPU's driver reports a memory clock and width that are not those of the memory it uses. */
static bool is_implausible(const Report *report, const TransferResult *copy) {
    const PathKind kind = flow_kind(&copy->path.flow);
    return result_is_ok(copy) && copy->path.mode.metric == METRIC_RATE && kind != PATH_WITHIN_HOST &&
           !gpu_is_slice(gpu_of(report, copy)) && !gpu_of(report, copy)->integrated &&
           rate_of(copy) > ceiling_of(report, copy) *
                               (kind == PATH_WITHIN_GPU ? MEMORY_CEILING_SHARE : LINK_CEILING_SHARE);
}

/* Adds one finding for each GPU that sends or receives too fast, with its first such path. */
const char *check_plausible_rates(CheckContext *context) {
    Report *const report = context->report;
    bool reported[DEVICE_MAX] = {false};
    FOR_EACH_RESULT(copy, report, as_transfer) {
        if (!is_implausible(report, copy)) {
            continue;
        }
        const uint32_t gpu = gpu_of(report, copy)->id.index;
        if (!reported[gpu]) {
            add_path_finding(report, FINDING_IMPLAUSIBLE, &copy->path.flow,
                             " shows %.1f GB/s, but the hardware can carry only %.1f.", rate_of(copy),
                             ceiling_of(report, copy));
        }
        reported[gpu] = true;
        GpuState *const state = &context->gpus[gpu];
        *(flow_kind(&copy->path.flow) == PATH_PEER ? &state->peers_explained : &state->host_explained) = true;
    }
    return NULL;
}

/* The best rate of the same path among like GPUs with the same limit, or NAN. */
static double best_of_siblings(const Report *report, const TransferResult *own) {
    const Device *const device = gpu_of(report, own);
    double best = NAN;
    FOR_EACH_DEVICE(other, report) {
        if (other == device || !gpus_are_alike(device, other)) {
            continue;
        }
        const TransferResult *const theirs =
            judged_copy(report, is_host(own->path.flow.from) ? HOST : other->id,
                        is_host(own->path.flow.to) ? HOST : other->id);
        if (theirs != NULL && same_limit(own->limit, theirs->limit) && !is_implausible(report, theirs)) {
            best = fmax(best, rate_of(theirs));
        }
    }
    return best;
}

typedef enum { GRADE_SOUND, GRADE_LOW, GRADE_ODD, GRADE_SLOW } Grade;

typedef struct {
    Grade grade;
    TransferResult *copy;
    Label measure; /* what it was held against */
} Assessment;

/* With no limit to go by, only the model can say that a lone figure is low. */
static Assessment assess_by_model(const Report *report, TransferResult *copy) {
    const Device *const device = gpu_of(report, copy);
    const GpuModel *const model = gpu_model_of(device);
    const double rate = rate_of(copy);
    if (flow_kind(&copy->path.flow) == PATH_WITHIN_GPU) {
        const double full = model != NULL ? model->memory_rate / 2.0 : 0;
        return (Assessment){rate < full * MODEL_MEMORY_WARN_SHARE, copy,
                            label("%.0f%% of the model's %.0f", 100 * rate / full, full)};
    }
    if (is_chip_to_chip(device)) {
        const bool fails =
            rate < CHIP_TO_CHIP_FAIL_RATE && !report_is_imported(report) && !gpu_is_slice(device);
        return (Assessment){fails ? GRADE_SLOW : rate < CHIP_TO_CHIP_WARN_RATE, copy,
                            label("less than a sound NVLink-C2C gives")};
    }
    if (model != NULL && model->link.generation > 0) {
        const double full = pcie_rate(model->link);
        return (Assessment){rate < full * FAIL_SHARE, copy,
                            label("%.0f%% of the %.1f that the card's %s carries", 100 * rate / full, full,
                                  link_name(model->link).text)};
    }
    return (Assessment){rate < GEN3_X16_LEAST_RATE, copy, label("less than any Gen3 x16 link gives")};
}

static Assessment assess(const Report *report, TransferResult *copy) {
    if (copy == NULL) {
        return (Assessment){0};
    }
    const double share = rate_of(copy) / copy->limit;
    const double siblings = best_of_siblings(report, copy);
    const Label of_limit = label("%.0f%% of the limit of %.1f", 100 * share, copy->limit);
    const bool is_encrypted = report->host.confidential && flow_touches_host(&copy->path.flow);
    /* A slice shares its link with other tenants; another tool's figure may have had company too. */
    if (share < FAIL_SHARE && !gpu_is_slice(gpu_of(report, copy)) && !is_encrypted &&
        !report_is_imported(report)) {
        return (Assessment){GRADE_SLOW, copy, of_limit};
    }
    if (rate_of(copy) < siblings * ODD_SHARE) {
        return (Assessment){GRADE_ODD, copy, label("where a like GPU gives %.1f", siblings)};
    }
    if (is_encrypted) {
        return (Assessment){.copy = copy};
    }
    return isnan(share) ? assess_by_model(report, copy)
                        : (Assessment){share < expected_share(report, copy), copy, of_limit};
}

/* Whether the host memory is known not to be on the GPU's node. The report lists the nodes that the job may
 * use. */
static bool is_far(const Report *report, const TransferResult *copy) {
    const int32_t near = gpu_of(report, copy)->numa_node;
    const int32_t landed = copy->details.landed_node;
    bool out_of_reach = report->host.numa_node_count > 0;
    FOR_EACH(node, report->host.numa_nodes, report->host.numa_node_count) {
        out_of_reach = out_of_reach && (int32_t)node->id != near;
    }
    return transfer_is_misplaced(copy) ||
           (near != NO_NODE && (landed != NO_NODE ? landed != near : out_of_reach));
}

const char *check_host_link_rate(CheckContext *context) {
    static const FindingCode codes[] = {[GRADE_LOW] = FINDING_HOST_LINK_LOW,
                                        [GRADE_ODD] = FINDING_ODD_ONE_OUT,
                                        [GRADE_SLOW] = FINDING_HOST_LINK_SLOW};
    const Report *const report = context->report;
    const Device *const device = context->device;
    GpuState *const state = &context->gpus[device->id.index];
    const Assessment ways[] = {assess(report, judged_copy(report, HOST, device->id)),
                               assess(report, judged_copy(report, device->id, HOST))};
    const bool down_is_worse =
        ways[1].grade > ways[0].grade ||
        (ways[1].grade == ways[0].grade && rate_of(ways[1].copy) < rate_of(ways[0].copy));
    const Assessment *const worst = &ways[down_is_worse];
    if (worst->grade == GRADE_SOUND) {
        return ways[0].copy != NULL || ways[1].copy != NULL ? NULL : NO_LARGE_COPY;
    }
    if (state->host_explained) {
        return ALREADY_EXPLAINED;
    }
    const bool far = is_far(report, worst->copy);
    state->host_explained = true;
    state->host_is_cause = worst->grade == GRADE_LOW || far;
    if (transfer_is_misplaced(worst->copy)) {
        return ALREADY_EXPLAINED;
    }
    const double other_way = rate_of(ways[!down_is_worse].copy);
    Finding *const finding = add_gpu_finding(
        context, far ? FINDING_NUMA_PLACEMENT : codes[worst->grade], " gets %.1f GB/s %s the host%s, %s.",
        rate_of(worst->copy), down_is_worse ? "to" : "from",
        isnan(other_way) ? "" : label(" (%.1f the other way)", other_way).text, worst->measure.text);
    if (far) {
        text_extend(&finding->message, " It is on NUMA node %d, and its host memory on another.",
                    device->numa_node);
        return NULL;
    }
    FOR_EACH(way, ways, COUNT_OF(ways)) {
        if (way->grade >= GRADE_ODD) {
            way->copy->base.suspect = true;
        }
    }
    const PcieLinks *const pcie = &device->links.pcie;
    const bool knows_link = pcie->loaded.generation > 0 && !is_chip_to_chip(device);
    if (knows_link) {
        text_extend(&finding->message, " Its link is %s.", link_name(pcie->loaded).text);
    }
    if (!is_chip_to_chip(device) &&
        !(knows_link && (pcie->slot.generation > 0 || worst->grade == GRADE_LOW))) {
        add_links_that_explain(finding, rate_of(worst->copy));
    }
    add_gpu_causes(finding, device, true);
    return NULL;
}

const char *check_memory_rate(CheckContext *context) {
    static const FindingCode codes[] = {[GRADE_LOW] = FINDING_MEMORY_LOW,
                                        [GRADE_ODD] = FINDING_ODD_ONE_OUT,
                                        [GRADE_SLOW] = FINDING_MEMORY_SLOW};
    const Endpoint gpu = context->device->id;
    const Assessment memory = assess(context->report, judged_copy(context->report, gpu, gpu));
    if (memory.grade != GRADE_SOUND) {
        memory.copy->base.suspect |= memory.grade >= GRADE_ODD;
        add_gpu_causes(add_gpu_finding(context, codes[memory.grade],
                                       " copies within its memory at %.1f GB/s, %s.", rate_of(memory.copy),
                                       memory.measure.text),
                       context->device, false);
    }
    return memory.copy != NULL ? NULL : "no copy within it was large enough to judge";
}
