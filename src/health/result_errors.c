/* Checks for results that have no figure. */
#include "health/causes.h"
#include "health/check.h"
#include "model/collective_result.h"
#include "model/result_json.h"
#include "util/text.h"
#include "util/units.h"

#include <stdlib.h>

typedef struct {
    FindingCode code;
    const char *verb; /* NULL for a cause that is no finding */
} FailureKind;

static const FailureKind failure_kinds[CAUSE_COUNT] = {
    [CAUSE_NO_ROOM] = {FINDING_NO_ROOM, "does not fit"},
    [CAUSE_NO_WORKER] = {FINDING_NO_WORKER, "was not measured"},
    [CAUSE_BUSY] = {FINDING_BUSY, "could not use the GPU"},
    [CAUSE_CORRUPT] = {FINDING_CORRUPT, "delivered wrong data"},
    [CAUSE_HUNG] = {FINDING_HUNG, "hung"},
    [CAUSE_CRASHED] = {FINDING_CRASHED, "crashed"},
    [CAUSE_FAILED] = {FINDING_FAILED, "failed"}};

/* How a transfer differs from a plain copy. */
static Label describe_variant(const Path *path) {
    const TransferMode *const mode = &path->mode;
    Label text =
        label("%s %s", method_names[mode->method],
              mode->metric == METRIC_CHASE_TIME ? "pointer chase" : operation_names[mode->operation]);
    if (flow_kind(&path->flow) == PATH_PEER) {
        TEXT_APPEND(text.text, ", %s, %s", route_names[path->flow.route],
                    same_endpoint(path->flow.initiator, path->flow.to) ? "pulled" : "pushed");
    }
    if (mode->memory != MEMORY_PINNED && mode->api != API_CPU) {
        TEXT_APPEND(text.text, ", %s", memory_names[mode->memory]);
    }
    if (mode->traffic != TRAFFIC_ALONE) {
        TEXT_APPEND(text.text, ", %s", traffic_names[mode->traffic]);
    }
    return text;
}

/* Adds one finding for a path, however many of its variants and sizes failed as `first` did. */
static void report_path(Report *report, const TransferResult *first) {
    const Cause cause = first->base.cause;
    const Flow *const flow = &first->path.flow;
    const Api api = first->path.mode.api;
    Finding *const finding = report_add_finding(
        report, failure_kinds[cause].code, flow_kind(flow) == PATH_WITHIN_HOST ? flow->initiator : flow->from,
        flow->to, "%s %s -> %s %s at %s (", api_titles[api], endpoint_title(report, flow->from).text,
        endpoint_title(report, flow->to).text, failure_kinds[cause].verb,
        format_size(first->path.bytes).text);
    TextList variants = {0};
    for (const TransferResult *transfer = first; transfer != NULL; transfer = transfer->next_on_path) {
        if (transfer->base.cause == cause && transfer->path.mode.api == api) {
            text_list_add(&variants, describe_variant(&transfer->path).text);
        }
    }
    for (size_t i = 0; i < variants.count; i++) {
        text_extend(&finding->message, "%s%s", i > 0 ? "; " : "", variants.items[i]);
    }
    text_list_free(&variants);
    const bool staged_works = cause == CAUSE_CORRUPT && flow->route == ROUTE_DIRECT &&
                              best_copy(report, flow->from, flow->to, METHOD_ENGINE, ROUTE_STAGED) != NULL;
    text_extend(&finding->message, "): %s.%s", first->base.reason,
                staged_works ? " A copy staged through the host arrives intact." : "");
    if (flow_kind(flow) == PATH_PEER && flow->route == ROUTE_DIRECT && cause_is_fault(cause)) {
        add_peer_causes(finding, report, flow);
    }
    if (cause == CAUSE_FAILED) {
        advise_on_error(finding, api, first->base.error_code);
    }
}

/* Wrong data belongs to one flow, but any other failure ends all flows that run together, whichever caused
 * it. The two flows of a duplex have the same GPUs, so they cannot blame a third. */
static bool may_be_bystander(const TransferResult *transfer, size_t group_size) {
    return group_size > 1 && transfer->path.mode.traffic != TRAFFIC_DUPLEX &&
           transfer->base.cause != CAUSE_CORRUPT;
}

/* Memory that is known to be bad accounts for wrong data from or to it, and clears the other end. */
static bool has_bad_memory_at_an_end(const Report *report, const TransferResult *transfer) {
    const Flow *const flow = &transfer->path.flow;
    FOR_EACH_RESULT(test, report, as_memory) {
        if (test->faults.words > 0 && test->base.cause == CAUSE_CORRUPT &&
            (same_endpoint(test->device, flow->from) || same_endpoint(test->device, flow->to))) {
            return true;
        }
    }
    return false;
}

static size_t slot_of(Endpoint endpoint) {
    return is_gpu(endpoint) ? 1 + endpoint.index : 0;
}

static void report_paths(const CheckContext *context) {
    typedef uint16_t CausesOfApis[API_COUNT];
    const size_t slots = 1 + context->report->device_count;
    CausesOfApis *const reported = allocate(slots * slots, sizeof *reported);
    for (size_t first = 0, end = 0; first < context->transfer_count; first = end) {
        end = group_end(context, first);
        for (size_t i = first; i < end; i++) {
            const TransferResult *const transfer = context->transfers[i];
            const Path *const path = &transfer->path;
            uint16_t *const causes =
                &reported[slot_of(path->flow.from) * slots + slot_of(path->flow.to)][path->mode.api];
            /* `check` adds the copies both ways at once of its own accord, and can do without them. */
            const bool is_spare = context->report->is_check && path->mode.traffic == TRAFFIC_DUPLEX &&
                                  transfer->base.cause == CAUSE_NO_ROOM;
            if (failure_kinds[transfer->base.cause].verb != NULL && !is_spare &&
                !may_be_bystander(transfer, end - first) && (*causes & BIT(transfer->base.cause)) == 0) {
                *causes |= (uint16_t)BIT(transfer->base.cause);
                if (transfer->base.cause != CAUSE_CORRUPT ||
                    !has_bad_memory_at_an_end(context->report, transfer)) {
                    report_path(context->report, transfer);
                }
            }
        }
    }
    free(reported);
}

/* Adds one finding of each kind for all failed groups. It names no GPU, and is left out if a lone path has.
 */
static void report_groups(const CheckContext *context) {
    bool seen[CAUSE_COUNT] = {false};
    for (size_t first = 0, end = 0; first < context->transfer_count; first = end) {
        end = group_end(context, first);
        for (size_t i = first; i < end; i++) {
            const TransferResult *const transfer = context->transfers[i];
            const FailureKind *const kind = &failure_kinds[transfer->base.cause];
            if (kind->verb == NULL || !may_be_bystander(transfer, end - first) ||
                seen[transfer->base.cause]) {
                continue;
            }
            seen[transfer->base.cause] = true;
            if (!has_finding(context->report, kind->code)) {
                list_flows(context,
                           report_add_finding(
                               context->report, kind->code, HOST, HOST,
                               "One of these %s copies, run together, %s at %s (%s): %s. The copies: ",
                               api_titles[transfer->path.mode.api], kind->verb,
                               format_size(transfer->path.bytes).text, describe_variant(&transfer->path).text,
                               transfer->base.reason),
                           i, end, false);
            }
        }
    }
}

const char *check_transfer_errors(CheckContext *context) {
    Report *const report = context->report;
    report_paths(context);
    report_groups(context);
    const TransferResult *declined = NULL;
    const TransferResult *stopped = NULL;
    size_t stopped_count = 0;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        const Result *const result = &transfer->base;
        declined = declined == NULL && result->cause == CAUSE_UNSUPPORTED && result->error_code != 0
                       ? transfer
                       : declined;
        stopped = result->cause == CAUSE_STOPPED && stopped_count++ == 0 ? transfer : stopped;
    }
    if (declined != NULL) {
        const Endpoint gpu = declined->path.flow.initiator;
        report_add_finding(report, FINDING_DRIVER_DECLINED, gpu, HOST, "Some paths of %s were skipped: %s.",
                           endpoint_title(report, gpu).text, declined->base.reason);
    }
    if (stopped != NULL) {
        report_add_finding(report, FINDING_STOPPED, HOST, HOST, "%zu of %zu results were not measured: %s.",
                           stopped_count, context->transfer_count, stopped->base.reason);
    }
    return NULL;
}

static Endpoint gpu_of_result(const Report *report, const Result *result) {
    return result->kind == &unknown_kind
               ? endpoint_named(json_get_text(result->saved, "device"), report->device_count)
               : result_endpoint(result, 0);
}

/* Text that is equal for the results that share a finding. NULL if there is to be none: a want of room is
 * only a reason to skip a test. The caller frees it. */
static char *failure_key(const Report *report, const Result *result) {
    const bool stopped = result->cause == CAUSE_STOPPED;
    if (as_transfer(result) != NULL || result->explained || result->cause == CAUSE_NO_ROOM ||
        (!stopped && failure_kinds[result->cause].verb == NULL)) {
        return NULL;
    }
    return text_format("%s %s %s", cause_names[result->cause],
                       endpoint_name(gpu_of_result(report, result)).text, stopped ? "" : result->reason);
}

const char *check_result_errors(CheckContext *context) {
    Report *const report = context->report;
    json_t *const counts = json_object();
    FOR_EACH(result, report->results, report->result_count) {
        char *const key = failure_key(report, *result);
        if (key != NULL) {
            json_object_set_new_nocheck(counts, key, json_integer(json_get_integer(counts, key) + 1));
        }
        free(key);
    }
    FOR_EACH(item, report->results, report->result_count) {
        const Result *const result = *item;
        char *const key = failure_key(report, result);
        const size_t count = key != NULL ? (size_t)json_get_integer(counts, key) : 0;
        if (count > 0) {
            const FailureKind kind = result->cause == CAUSE_STOPPED
                                         ? (FailureKind){FINDING_STOPPED, "was not measured"}
                                         : failure_kinds[result->cause];
            const Endpoint gpu = gpu_of_result(report, result);
            Finding *const finding = report_add_finding(
                report, kind.code, gpu, HOST, "%s %s%s: %s.", result_title(result).text, kind.verb,
                count > 1 ? label(", and likewise %zu more", count - 1).text : "", result->reason);
            finding->source = as_collective(result) != NULL ? &as_collective(result)->source : NULL;
            if (result->cause == CAUSE_FAILED && is_gpu(gpu)) {
                advise_on_error(finding, device_first_api(report_device(report, gpu)), result->error_code);
            }
            json_object_del(counts, key);
        }
        free(key);
    }
    json_decref(counts);
    return report->result_count > context->transfer_count ? NULL : NOT_APPLICABLE;
}
