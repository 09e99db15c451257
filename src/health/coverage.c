/* Checks of what the figures rest on, and that there are enough of them for a verdict. */
#include "health/check.h"
#include "util/units.h"

const char *check_numa_placement(CheckContext *context) {
    Report *const report = context->report;
    const Endpoint gpu = context->device->id;
    const GpuState *const state = &context->gpus[gpu.index];
    if (state->misplaced != NULL) {
        report_add_finding(report, FINDING_NUMA_PLACEMENT, gpu, HOST,
                           "Host memory for %s was meant for NUMA node %d but landed on node %d.",
                           endpoint_title(report, gpu).text, state->misplaced->path.flow.numa_node,
                           state->misplaced->details.landed_node);
    }
    return report->host.numa_node_count < 2 || !state->has_figure ? NOT_APPLICABLE
           : state->has_placement                                 ? NULL
                                                                  : "the node of its host memory is unknown";
}

/* A container may forbid both choosing a page's node and asking for it. */
static void note_unknown_placement(Report *report) {
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if (report->host.numa_node_count > 1 && result_is_ok(transfer) &&
            transfer->path.flow.numa_node != NO_NODE && transfer->details.landed_node == NO_NODE) {
            report_add_finding(report, FINDING_NUMA_UNKNOWN, HOST, HOST,
                               "The system would not say on which NUMA node the host memory landed.");
            return;
        }
    }
}

const char *check_data_verified(CheckContext *context) {
    Report *const report = context->report;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if (result_is_ok(transfer) && !transfer->verified) {
            Finding *const finding =
                report_add_finding(report, FINDING_UNVERIFIED, HOST, HOST, "The data behind these figures");
            if (report_is_imported(report)) {
                text_extend(&finding->message, ", from %s,", report->origin);
            }
            text_extend(&finding->message, " was not verified by busmeter.");
            return "the data was not verified";
        }
    }
    return context->transfer_count > 0 ? NULL : NOT_APPLICABLE;
}

/* Reports that none of the transfers through `api`, or through any for API_COUNT, has a figure. */
static void require_transfer(Report *report, Api api) {
    const TransferResult *first = NULL;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if (api == API_COUNT || transfer->path.mode.api == api) {
            if (result_is_ok(transfer)) {
                return;
            }
            first = first != NULL ? first : transfer;
        }
    }
    if (api == API_COUNT || first != NULL) {
        report_add_finding(report, FINDING_NOTHING_MEASURED, HOST, HOST, "Nothing was measured%s%s: %s.",
                           api < API_COUNT ? " through " : "", api < API_COUNT ? api_titles[api] : "",
                           first != NULL ? first->base.reason
                           : report_is_imported(report)
                               ? "this output describes GPUs, but holds no figures"
                               : "this machine has no path of the kind that was asked for");
    }
}

/* Measuring nothing is never a success, nor is a named API that got nothing but refusals. */
static void require_figures(const CheckContext *context) {
    Report *const report = context->report;
    if (context->transfer_count == report->result_count || report->is_check) {
        for (Api api = 0; api <= API_COUNT && report_exit_code(report) == EXIT_OK; api++) {
            if (api == API_COUNT || report->sources[api].required) {
                require_transfer(report, api);
            }
        }
        return;
    }
    FOR_EACH(result, report->results, report->result_count) {
        if (result_is_ok(*result)) {
            return;
        }
    }
    if (report_exit_code(report) == EXIT_OK) {
        report_add_finding(report, FINDING_NOTHING_MEASURED, HOST, HOST, "Nothing was measured: %s.",
                           report->results[0]->reason);
    }
}

static void note_unjudged_figures(Report *report) {
    FOR_EACH_DEVICE(device, report) {
        const TransferResult *cached = NULL;
        FOR_EACH_ON_PATH(transfer, report, device->id, device->id) {
            cached = cached == NULL && transfer->cached ? transfer : cached;
        }
        if (cached != NULL && judged_copy(report, device->id, device->id) == NULL) {
            report_add_finding(
                report, FINDING_CACHE_SIZED, device->id, HOST,
                "The copy within %s, %.1f GB/s counting reads and writes, is of %s: the cache may "
                "have served it, so it is not the memory's speed.",
                endpoint_name(device->id).text, 2 * rate_of(cached), format_size(cached->path.bytes).text);
            break;
        }
    }
    if (report->host.confidential) {
        report_add_finding(
            report, FINDING_CONFIDENTIAL, HOST, HOST,
            "Confidential computing is on, so copies over PCIe are encrypted, and far slower than the link.");
    }
}

/* Another tool's output may be about some of the machine's GPUs only, so this holds for busmeter's own. */
static void require_host_links(const CheckContext *context) {
    Report *const report = context->report;
    FOR_EACH_DEVICE(device, report) {
        const bool is_covered = device->integrated ? context->gpus[device->id.index].has_figure
                                                   : judged_copy(report, HOST, device->id) != NULL ||
                                                         judged_copy(report, device->id, HOST) != NULL;
        if (device->selected && !device->software && !is_covered && report_exit_code(report) == EXIT_OK) {
            report_add_finding(report, FINDING_UNCHECKED, device->id, HOST,
                               "%s has no figure for its host link that is large enough to judge.",
                               endpoint_title(report, device->id).text);
        }
    }
}

const char *check_coverage(CheckContext *context) {
    Report *const report = context->report;
    note_unknown_placement(report);
    require_figures(context);
    if (report->is_check) {
        note_unjudged_figures(report);
    }
    if (report->is_check && !report_is_imported(report)) {
        require_host_links(context);
    }
    return NULL;
}
