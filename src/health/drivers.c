/* Findings about drivers, devices and placement, and about a run that measured nothing. */
#include "health/health.h"
#include "model/codes.h"

void advise_on(Report *report, Source source, int32_t error_code) {
    const Code *const known = source == API_CUDA ? cuda_error(error_code) : NULL;
    report->findings[report->finding_count - 1].advice = known != NULL ? known->advice : NULL;
}

static FindingCode code_for_broken(const Report *report, Source source) {
    if (source >= API_COUNT) {
        return source == SOURCE_NVML ? FINDING_NVML_BROKEN : FINDING_SENSORS_UNREAD;
    }
    const SourceState *const cuda = &report->sources[API_CUDA];
    const bool is_spare = source == API_VULKAN && report->is_check && !report->sources[source].required &&
                          cuda->tried && cuda->error.cause == CAUSE_NONE;
    return is_spare ? FINDING_VULKAN_BROKEN : FINDING_DRIVER_BROKEN;
}

static void judge_sources(Report *report) {
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        const SourceState *const state = &report->sources[source];
        const Cause cause = state->error.cause;
        if (cause == CAUSE_NONE || (source >= API_COUNT && !cause_is_fault(cause))) {
            continue;
        }
        if (cause_is_fault(cause)) {
            report_add_finding(report, code_for_broken(report, source), HOST, HOST,
                               "%s is installed but does not work: %s.", source_title(source),
                               state->error.text);
            advise_on(report, source, state->error.code);
        } else if (cause != CAUSE_UNSUPPORTED || state->required) {
            const FindingCode codes[CAUSE_COUNT] = {[CAUSE_UNSUPPORTED] = FINDING_API_MISSING,
                                                    [CAUSE_NO_ROOM] = FINDING_NO_ROOM,
                                                    [CAUSE_BUSY] = FINDING_BUSY,
                                                    [CAUSE_STOPPED] = FINDING_STOPPED};
            report_add_finding(report, codes[cause], HOST, HOST, "%s could not be used: %s.",
                               source_title(source), state->error.text);
        }
    }
}

/* A container may forbid both choosing a page's node and asking for it. */
static void judge_unknown_placement(Report *report) {
    for (size_t i = 0; i < report->result_count && report_node_count(report) > 1; i++) {
        const Result *const result = &report->results[i];
        if (result_is_ok(result) && result->path.flow.numa_node != NO_NODE &&
            result->details.landed_node == NO_NODE) {
            report_add_finding(report, FINDING_NUMA_UNKNOWN, HOST, HOST,
                               "The system would not say on which NUMA node the host memory landed.");
            return;
        }
    }
}

static void judge_placement(Report *report) {
    judge_unknown_placement(report);
    for (End end = 0; end < (End)report->device_count; end++) {
        for (size_t i = 0; i < report->result_count; i++) {
            const Result *const result = &report->results[i];
            const Flow *const flow = &result->path.flow;
            if (flow->initiator == end && result_is_misplaced(result)) {
                report_add_finding(report, FINDING_NUMA_PLACEMENT, end, HOST,
                                   "Host memory for %s was meant for NUMA node %d but landed on node %d.",
                                   gpu_title(report, end).text, flow->numa_node, result->details.landed_node);
                break;
            }
        }
    }
}

/* The first of that API's results, or of any for API_COUNT, if none of them has a figure. */
static const Result *first_if_none_measured(const Report *report, Api api, bool *measured) {
    const Result *first = NULL;
    *measured = false;
    for (size_t i = 0; i < report->result_count; i++) {
        const Result *const result = &report->results[i];
        if (api == API_COUNT || result->path.mode.api == api) {
            first = first != NULL ? first : result;
            *measured = *measured || result_is_ok(result);
        }
    }
    return *measured ? NULL : first;
}

static void judge_reading_coverage(Report *report) {
    for (size_t i = 0; i < report->reading_count; i++) {
        if (reading_is_ok(&report->readings[i]) || report_exit_code(report) != EXIT_OK) {
            return;
        }
    }
    report_add_finding(report, FINDING_NOTHING_MEASURED, HOST, HOST, "Nothing was measured: %s.",
                       report->readings[0].reason);
}

/* Measuring nothing is never a success, nor is a named API that got nothing but refusals. */
void judge_coverage(Report *report) {
    if (report->reading_count > 0 && !report->is_check) {
        judge_reading_coverage(report);
        return;
    }
    for (Api api = 0; api <= API_COUNT && report_exit_code(report) == EXIT_OK; api++) {
        bool measured = false;
        const Result *const first = first_if_none_measured(report, api, &measured);
        if (api == API_COUNT ? !measured : first != NULL && report->sources[api].required) {
            report_add_finding(report, FINDING_NOTHING_MEASURED, HOST, HOST, "Nothing was measured%s%s: %s.",
                               api < API_COUNT ? " through " : "", api < API_COUNT ? api_titles[api] : "",
                               first != NULL ? first->reason
                               : report->origin[0] != '\0'
                                   ? "this output describes GPUs, but holds no figures"
                                   : "this machine has no path of the kind that was asked for");
        }
    }
}

static void judge_devices(Report *report) {
    bool has_gpu = false;
    for (size_t i = 0; i < report->device_count; i++) {
        has_gpu = has_gpu || !report->devices[i].software;
    }
    const SourceState *const cuda = &report->sources[API_CUDA];
    if (has_gpu || report_exit_code(report) != EXIT_OK) {
        return;
    }
    if (report->is_check) {
        report_add_finding(report, FINDING_NO_GPU, HOST, HOST, "No GPU was found%s%s.",
                           cuda->error.cause != CAUSE_NONE ? "; CUDA: " : "", cuda->error.text);
        advise_on(report, API_CUDA, cuda->error.code);
    } else if (report->sources[SOURCE_NVML].tried && report->result_count > 0) {
        report_add_finding(
            report, FINDING_NO_GPU, HOST, HOST, "No GPU was found, so only %s was measured%s%s.",
            report->device_count > 0 ? "host memory, directly and through a software device," : "host memory",
            cuda->error.code != 0 ? "; CUDA: " : "", cuda->error.code != 0 ? cuda->error.text : "");
        advise_on(report, API_CUDA, cuda->error.code);
    }
}

void judge_troubles(Report *report) {
    judge_sources(report);
    if (report->describes_only) {
        return;
    }
    judge_failures(report);
    judge_readings(report);
    judge_placement(report);
    judge_devices(report);
}
