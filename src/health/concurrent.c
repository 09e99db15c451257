/* Checks flows that ran together against the same flows alone. */
#include "health/causes.h"
#include "health/check.h"

#include <math.h>
#include <string.h>

/* Copies under this share of the lone ones' size are slower for that reason alone. */
#define COMPARABLE_SIZE_DIVISOR 4

/* The transfers from `first` to before `end` in the context's list. */
typedef struct {
    size_t first, end;
    const TransferResult *lead;
    double slowest_alone; /* NAN if a flow was not measured alone, or is not to be judged */
    double least_share;   /* of its rate alone, that any one flow got */
} FlowGroup;

static double rate_alone(const Report *report, const TransferResult *copy) {
    const Path *const path = &copy->path;
    const TransferResult *const alone =
        best_copy(report, path->flow.from, path->flow.to, path->mode.method, path->flow.route);
    const bool is_comparable =
        alone != NULL && result_is_ok(copy) && alone->path.mode.api == path->mode.api &&
        path->mode.method == METHOD_ENGINE && path->mode.memory == MEMORY_PINNED &&
        path->bytes >= alone->path.bytes / COMPARABLE_SIZE_DIVISOR &&
        endpoint_is_judged(report, path->flow.from) && endpoint_is_judged(report, path->flow.to);
    /* An implausible figure is no standard. */
    return !is_comparable ? NAN : fmin(rate_of(alone), alone->limit);
}

static FlowGroup group_at(const CheckContext *context, size_t first) {
    FlowGroup group = {first, group_end(context, first), context->transfers[first], INFINITY, INFINITY};
    for (size_t i = first; i < group.end && !isnan(group.slowest_alone); i++) {
        const double alone = group.end - first > 1 ? rate_alone(context->report, context->transfers[i]) : NAN;
        group.slowest_alone = isnan(alone) ? NAN : MIN(group.slowest_alone, alone);
        group.least_share = fmin(group.least_share, rate_of(context->transfers[i]) / alone);
    }
    return group;
}

/* What the group's GPUs get alone, counting once those that share a root port. NAN unless every port is seen
 * and every buffer is near its GPU. */
static double sum_over_root_ports(const CheckContext *context, const FlowGroup *group) {
    const Report *const report = context->report;
    double sum = 0;
    for (size_t i = group->first; i < group->end; i++) {
        const TransferResult *const copy = context->transfers[i];
        const char *const port = root_port(gpu_of(report, copy));
        bool is_slowest = true;
        for (size_t k = group->first; k < group->end; k++) {
            const double lead = rate_alone(report, copy) - rate_alone(report, context->transfers[k]);
            is_slowest =
                is_slowest && !(strcmp(port, root_port(gpu_of(report, context->transfers[k]))) == 0 &&
                                (lead > 0 || (lead == 0 && k < i)));
        }
        sum += port[0] == '\0' || is_far_from_memory(report, copy) ? NAN
               : is_slowest                                        ? rate_alone(report, copy)
                                                                   : 0;
    }
    return sum;
}

/* The finding names every GPU of the group, since any of them may be the cause. */
static void report_group(const CheckContext *context, const FlowGroup *group, FindingCode code,
                         Label measure) {
    const Flow *const flow = &group->lead->path.flow;
    const bool among_peers = flow_kind(flow) == PATH_PEER;
    Finding *const finding =
        report_add_finding(context->report, code, NO_ENDPOINT, NO_ENDPOINT,
                           "%zu flows%s total %.1f GB/s together, %s: ", group->end - group->first,
                           !among_peers                                 ? ""
                           : same_endpoint(flow->initiator, flow->from) ? ", pushed,"
                                                                        : ", pulled,",
                           group->lead->total, measure.text);
    for (size_t i = group->first; i < group->end; i++) {
        finding_add_device(finding, context->transfers[i]->path.flow.from);
        finding_add_device(finding, context->transfers[i]->path.flow.to);
    }
    list_flows(context, finding, group->first, group->end, true);
    if (among_peers) {
        add_peer_causes(finding, context->report, flow);
    }
}

/* FINDING_UNKNOWN for a sound group. */
static FindingCode grade_group(const CheckContext *context, const FlowGroup *group, Label *measure) {
    const Path *const path = &group->lead->path;
    const double share = group->lead->total / group->slowest_alone;
    const bool with_host = flow_touches_host(&path->flow) && flow_kind(&path->flow) != PATH_WITHIN_HOST;
    *measure = label("though the slowest gets %.1f alone", group->slowest_alone);
    if (with_host && path->mode.traffic == TRAFFIC_DUPLEX) {
        const Device *const device = gpu_of(context->report, group->lead);
        const bool may_fail =
            !gpu_is_slice(device) && !is_tunnelled(&device->links) && !context->report->host.confidential;
        if (share >= DUPLEX_WARN_SHARE) {
            *measure = label("and one gets only %.0f%% of its rate alone", 100 * group->least_share);
            return group->least_share < STARVED_SHARE ? FINDING_TOGETHER_LOW : FINDING_UNKNOWN;
        }
        return share < DUPLEX_FAIL_SHARE && may_fail ? FINDING_COLLAPSE : FINDING_TOGETHER_LOW;
    }
    if (share < COLLAPSE_SHARE) {
        return FINDING_COLLAPSE;
    }
    const double sum = with_host && path->mode.traffic == TRAFFIC_ALL && !context->report->host.confidential
                           ? sum_over_root_ports(context, group)
                           : NAN;
    *measure = label("though their root ports carry %.1f one at a time", sum);
    return group->lead->total < sum * ALL_AT_ONCE_SHARE ? FINDING_TOGETHER_LOW : FINDING_UNKNOWN;
}

const char *check_concurrent_rates(CheckContext *context) {
    /* The gravest finding so far for each GPU's duplex copies, and for all other groups with and without the
     * host. */
    Severity reported[DEVICE_MAX + 2] = {SEVERITY_NOTE};
    bool compared = false;
    FlowGroup group = {0};
    while (group.end < context->transfer_count) {
        group = group_at(context, group.end);
        if (isnan(group.lead->total / group.slowest_alone)) {
            continue;
        }
        compared = true;
        Label measure;
        const FindingCode code = grade_group(context, &group, &measure);
        if (code == FINDING_UNKNOWN) {
            continue;
        }
        const Path *const path = &group.lead->path;
        const Severity severity = finding_kinds[code].severity;
        const bool is_own =
            path->mode.traffic == TRAFFIC_DUPLEX && flow_kind(&path->flow) != PATH_WITHIN_HOST;
        Severity *const gravest = &reported[is_own ? gpu_of(context->report, group.lead)->id.index
                                                   : DEVICE_MAX + (size_t)flow_touches_host(&path->flow)];
        for (size_t i = group.first; i < group.end; i++) {
            context->transfers[i]->base.suspect |= severity == SEVERITY_FAIL;
        }
        if (severity > *gravest) {
            *gravest = severity;
            report_group(context, &group, code, measure);
        }
    }
    return compared ? NULL : NOT_APPLICABLE;
}
