/* Findings about the paths that have no figure. */
#include "health/health.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

const Trouble troubles[CAUSE_COUNT] = {[CAUSE_NO_ROOM] = {FINDING_NO_ROOM, "does not fit"},
                                       [CAUSE_BUSY] = {FINDING_BUSY, "could not use the GPU"},
                                       [CAUSE_CORRUPT] = {FINDING_CORRUPT, "delivered wrong data"},
                                       [CAUSE_HUNG] = {FINDING_HUNG, "hung"},
                                       [CAUSE_CRASHED] = {FINDING_CRASHED, "crashed"},
                                       [CAUSE_FAILED] = {FINDING_FAILED, "failed"}};

static bool same_trouble(const Result *a, const Result *b) {
    return a->cause == b->cause && a->path.mode.api == b->path.mode.api &&
           a->path.flow.from == b->path.flow.from && a->path.flow.to == b->path.flow.to;
}

/* How a result differs from a plain copy. */
static Label describe_variant(const Result *result) {
    const TransferMode *const mode = &result->path.mode;
    const Flow *const flow = &result->path.flow;
    Label text =
        label("%s %s", method_names[mode->method],
              mode->figure == METRIC_CHASE_TIME ? "pointer chase" : operation_names[mode->operation]);
    if (flow_kind(flow) == PATH_PEER) {
        TEXT_APPEND(text.text, ", %s, %s", route_names[flow->route],
                    flow->initiator == flow->to ? "pulled" : "pushed");
    }
    if (mode->memory != MEMORY_PINNED && mode->api != API_CPU) {
        TEXT_APPEND(text.text, ", %s", memory_names[mode->memory]);
    }
    if (mode->traffic != TRAFFIC_ALONE) {
        TEXT_APPEND(text.text, ", %s", traffic_names[mode->traffic]);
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
    const Result *const result = &report->results[first];
    if (troubles[result->cause].verb == NULL) {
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
    const bool is_direct_peer = flow_kind(flow) == PATH_PEER && flow->route == ROUTE_DIRECT;
    report_add_finding(
        report, troubles[result->cause].code,
        flow_kind(flow) == PATH_WITHIN_HOST ? flow->initiator : flow->from, flow->to,
        "%s %s -> %s %s at %s (%s): %s.%s%s", api_titles[result->path.mode.api],
        gpu_title(report, flow->from).text, gpu_title(report, flow->to).text, troubles[result->cause].verb,
        format_size(result->path.bytes).text, variants, result->reason, describe_staged(report, result),
        is_direct_peer && cause_is_fault(result->cause) ? causes_between(report, flow->from, flow->to).text
                                                        : "");
    if (result->cause == CAUSE_FAILED) {
        advise_on(report, result->path.mode.api, result->error_code);
    }
}

/* Wrong data belongs to one flow; any other trouble ends all that run together, whichever of them caused it.
 * The two flows of a duplex have the same GPUs, so they blame nobody else. */
static bool may_be_bystander(const Report *report, size_t index) {
    const Result *const result = &report->results[index];
    const bool has_company = (index > 0 && result[-1].group == result->group) ||
                             (index + 1 < report->result_count && result[1].group == result->group);
    return result->group != 0 && has_company && result->path.mode.traffic != TRAFFIC_DUPLEX &&
           result->cause != CAUSE_CORRUPT && troubles[result->cause].verb != NULL;
}

/* Eight GPUs both ways; a longer list would be cut off in the middle of a name. */
#define NAMED_FLOWS_MAX 16

/* One finding of each kind for all such groups, which names no GPU, and none if a lone path has named one. */
static void judge_groups(Report *report) {
    for (size_t i = 0; i < report->result_count; i++) {
        const Result *const result = &report->results[i];
        bool is_news = may_be_bystander(report, i);
        for (size_t k = 0; is_news && k < report->finding_count; k++) {
            is_news = report->findings[k].code != troubles[result->cause].code;
        }
        if (!is_news) {
            continue;
        }
        char flows[400] = "";
        size_t count = 0;
        for (; i + count < report->result_count && result[count].group == result->group; count++) {
            if (count < NAMED_FLOWS_MAX) {
                TEXT_APPEND(flows, "%s%s", count > 0 ? ", " : "", flow_name(&result[count].path.flow).text);
            }
        }
        if (count > NAMED_FLOWS_MAX) {
            TEXT_APPEND(flows, " and %zu more", count - NAMED_FLOWS_MAX);
        }
        report_add_finding(report, troubles[result->cause].code, HOST, HOST,
                           "One of these %s copies, run together, %s at %s (%s): %s. The copies: %s.",
                           api_titles[result->path.mode.api], troubles[result->cause].verb,
                           format_size(result->path.bytes).text, describe_variant(result).text,
                           result->reason, flows);
    }
}

void judge_failures(Report *report) {
    bool *const covered = allocate(report->result_count, sizeof *covered);
    const Result *first_stopped = NULL;
    size_t stopped = 0;
    for (size_t i = 0; i < report->result_count; i++) {
        if (!covered[i] && !may_be_bystander(report, i)) {
            judge_path(report, i, covered);
        }
        if (report->results[i].cause == CAUSE_STOPPED && stopped++ == 0) {
            first_stopped = &report->results[i];
        }
    }
    free(covered);
    judge_groups(report);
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
