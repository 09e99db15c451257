/* Checks that only other tools' outputs call for: what the tools said, and runs that disagree. */
#include "health/check.h"
#include "model/collective_result.h"
#include "model/rdma_result.h"
#include "model/result_json.h"

#include <math.h>
#include <string.h>

/* A flood of them says no more than a few. */
#define DIFFERING_RUNS_MAX 8

const char *check_tool_messages(CheckContext *context) {
    Report *const report = context->report;
    FOR_EACH(message, report->tool_messages, report->tool_message_count) {
        const FindingCode code = finding_code_named(message->finding);
        const bool has_gpu = is_gpu(message->device);
        if (code != FINDING_UNKNOWN) {
            report_add_finding(report, code, message->device, NO_ENDPOINT, "%s%s%s",
                               has_gpu ? endpoint_title(report, message->device).text : "",
                               has_gpu ? ": " : "", message->text)
                ->source = &message->source;
        }
    }
    return report->tool_message_count > 0 ? NULL : NOT_APPLICABLE;
}

static bool should_repeat(const Report *report, const Result *result) {
    const TransferResult *const copy = as_transfer(result);
    return copy != NULL ? copy->path.mode.metric == METRIC_RATE && copy->path.mode.memory == MEMORY_PINNED &&
                              transfer_is_large_enough(report, copy)
           : as_rdma(result) != NULL
               ? as_rdma(result)->bytes >= RDMA_LARGE_BYTES
               : as_collective(result) != NULL && as_collective(result)->bytes >= COLLECTIVE_STEADY_BYTES;
}

const char *check_repeated_runs(CheckContext *context) {
    Report *const report = context->report;
    size_t count = 0;
    bool named[DEVICE_MAX + 1] = {false};
    bool compared = false;
    FOR_EACH(each, report->results, report_is_imported(report) ? report->result_count : 0) {
        const Result *const result = *each;
        if (result->discarded_count == 0 || !should_repeat(report, result)) {
            continue;
        }
        compared = true;
        const TransferResult *const copy = as_transfer(result);
        bool *const is_named = &named[copy != NULL ? gpu_of(report, copy)->id.index : DEVICE_MAX];
        const double worst = result->discarded[0].value;
        if (!(worst < result->summary.median * RUNS_SHARE) || *is_named || count++ >= DIFFERING_RUNS_MAX) {
            continue;
        }
        *is_named = true;
        const Label figures =
            label(" gives %.1f GB/s in one run, and %.1f in another.", worst, result->summary.median);
        if (copy != NULL) {
            add_path_finding(report, FINDING_RUNS_DIFFER, &copy->path.flow, "%s", figures.text);
        } else {
            report_add_finding(report, FINDING_RUNS_DIFFER, HOST, HOST, "%s%s", result_title(result).text,
                               figures.text)
                ->source =
                as_rdma(result) != NULL ? &as_rdma(result)->source : &as_collective(result)->source;
        }
    }
    return compared ? NULL : NOT_APPLICABLE;
}
