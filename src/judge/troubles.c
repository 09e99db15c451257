/* Findings about whatever kept a figure from being measured, or makes it doubtful. */
#include "base/units.h"
#include "judge/health.h"
#include "report/codes.h"

#include <stdlib.h>
#include <string.h>

/* A known CUDA error has a better next step than its finding's. */
static void advise_on(Report *report, Source source, int32_t error_code) {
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

static bool same_trouble(const Result *a, const Result *b) {
    return a->cause == b->cause && a->path.style.api == b->path.style.api &&
           a->path.flow.from == b->path.flow.from && a->path.flow.to == b->path.flow.to;
}

/* How a result differs from a plain copy. */
static Label describe_variant(const Result *result) {
    const Style *const style = &result->path.style;
    const Flow *const flow = &result->path.flow;
    Label text =
        label("%s %s", method_names[style->method],
              style->figure == FIGURE_CHASE_TIME ? "pointer chase" : operation_names[style->operation]);
    if (flow_span(flow) == SPAN_PEER) {
        TEXT_APPEND(text.text, ", %s, %s", route_names[flow->route],
                    flow->initiator == flow->to ? "pulled" : "pushed");
    }
    if (style->memory != MEMORY_PINNED && style->api != API_CPU) {
        TEXT_APPEND(text.text, ", %s", memory_names[style->memory]);
    }
    if (style->traffic != TRAFFIC_ALONE) {
        TEXT_APPEND(text.text, ", %s", traffic_names[style->traffic]);
    }
    return text;
}

static const char *describe_staged(const Report *report, const Result *failure) {
    const Flow *const flow = &failure->path.flow;
    const bool works = failure->cause == CAUSE_CORRUPT && flow->route == ROUTE_DIRECT &&
                       evidence_for(report, flow->from, flow->to, METHOD_ENGINE, ROUTE_STAGED) != NULL;
    return works ? " A copy staged through the host arrives intact." : "";
}

/* One finding for a path, however many of its variants and sizes met the same trouble. */
static void judge_path(Report *report, size_t first, bool *covered) {
    static const struct {
        FindingCode code;
        const char *verb;
    } outcomes[CAUSE_COUNT] = {[CAUSE_NO_ROOM] = {FINDING_NO_ROOM, "does not fit"},
                               [CAUSE_BUSY] = {FINDING_BUSY, "could not use the GPU"},
                               [CAUSE_CORRUPT] = {FINDING_CORRUPT, "delivered wrong data"},
                               [CAUSE_HUNG] = {FINDING_HUNG, "hung"},
                               [CAUSE_CRASHED] = {FINDING_CRASHED, "crashed"},
                               [CAUSE_FAILED] = {FINDING_FAILED, "failed"}};
    const Result *const result = &report->results[first];
    if (outcomes[result->cause].verb == NULL) {
        return;
    }
    char variants[200] = "";
    for (size_t i = first; i < report->result_count; i++) {
        if (same_trouble(result, &report->results[i])) {
            covered[i] = true;
            const Label variant = describe_variant(&report->results[i]);
            if (strstr(variants, variant.text) == NULL) {
                TEXT_APPEND(variants, "%s%s", i == first ? "" : "; ", variant.text);
            }
        }
    }
    const Flow *const flow = &result->path.flow;
    const bool is_direct_peer = flow_span(flow) == SPAN_PEER && flow->route == ROUTE_DIRECT;
    report_add_finding(
        report, outcomes[result->cause].code, flow_span(flow) == SPAN_HOST ? flow->initiator : flow->from,
        flow->to, "%s %s -> %s %s at %s (%s): %s.%s%s", api_titles[result->path.style.api],
        gpu_title(report, flow->from).text, gpu_title(report, flow->to).text, outcomes[result->cause].verb,
        format_size(result->path.bytes).text, variants, result->reason, describe_staged(report, result),
        is_direct_peer && cause_is_fault(result->cause) ? causes_between(report, flow->from, flow->to).text
                                                        : "");
    if (result->cause == CAUSE_FAILED) {
        advise_on(report, result->path.style.api, result->error_code);
    }
}

static void judge_results(Report *report) {
    bool *const covered = allocate(report->result_count, sizeof *covered);
    const Result *first_stopped = NULL;
    size_t stopped = 0;
    for (size_t i = 0; i < report->result_count; i++) {
        if (!covered[i]) {
            judge_path(report, i, covered);
        }
        if (report->results[i].cause == CAUSE_STOPPED && stopped++ == 0) {
            first_stopped = &report->results[i];
        }
    }
    free(covered);
    for (const Result *result = report->results; result < report->results + report->result_count; result++) {
        if (result->cause == CAUSE_UNSUPPORTED && result->error_code != 0) {
            report_add_finding(report, FINDING_DRIVER_DECLINED, result->path.flow.initiator, HOST,
                               "Some paths of %s were skipped: %s.",
                               gpu_title(report, result->path.flow.initiator).text, result->reason);
            break;
        }
    }
    if (first_stopped != NULL) {
        report_add_finding(report, FINDING_STOPPED, HOST, HOST, "%zu of %zu results were not measured: %s.",
                           stopped, report->result_count, first_stopped->reason);
    }
}

/* A container may forbid both choosing a page's node and asking for it. */
static void judge_unknown_placement(Report *report) {
    for (size_t i = 0; i < report->result_count && report_node_count(report) > 1; i++) {
        const Result *const result = &report->results[i];
        if (result_is_ok(result) && result->path.flow.numa_node != NO_NODE &&
            result->means.landed_node == NO_NODE) {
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
                                   gpu_title(report, end).text, flow->numa_node, result->means.landed_node);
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
        if (api == API_COUNT || result->path.style.api == api) {
            first = first != NULL ? first : result;
            *measured = *measured || result_is_ok(result);
        }
    }
    return *measured ? NULL : first;
}

/* Measuring nothing is never a success, nor is a named API that got nothing but refusals. */
void judge_coverage(Report *report) {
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
        report_add_finding(report, FINDING_NO_GPU, HOST, HOST, "No GPU was found, so only %s was measured.",
                           report->device_count > 0 ? "host memory, directly and through a software device,"
                                                    : "host memory");
    }
}

void judge_troubles(Report *report) {
    judge_sources(report);
    if (report->describes_only) {
        return;
    }
    judge_results(report);
    judge_placement(report);
    judge_devices(report);
}
