/* Checks that no figure is higher than its hardware could carry. */
#include "health/check.h"

#include <math.h>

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
        const bool by_pcie = flow_touches_host(flow) || model->form == FORM_CARD;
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
        copy->base.explained = true;
        context->gpus[gpu].peers_explained |= flow_kind(&copy->path.flow) == PATH_PEER;
    }
    return NULL;
}
