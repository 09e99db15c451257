/* Checks flows that ran together against the same flows alone. */
#include "health/causes.h"
#include "health/check.h"

#include <math.h>

/* Copies under this share of the lone ones' size are slower for that reason alone. */
#define COMPARABLE_SIZE_DIVISOR 4

/* The slowest of a group's flows when alone; NAN if any of them was not measured so, or is not to be judged.
 */
static double slowest_alone(const CheckContext *context, size_t first, size_t end) {
    const Report *const report = context->report;
    double slowest = INFINITY;
    for (size_t i = first; i < end; i++) {
        const Path *const path = &context->transfers[i]->path;
        const TransferResult *const alone =
            best_copy(report, path->flow.from, path->flow.to, path->mode.method, path->flow.route);
        if (alone == NULL || alone->path.mode.api != path->mode.api || path->mode.memory != MEMORY_PINNED ||
            path->bytes < alone->path.bytes / COMPARABLE_SIZE_DIVISOR ||
            !endpoint_is_judged(report, path->flow.from) || !endpoint_is_judged(report, path->flow.to)) {
            return NAN;
        }
        slowest = MIN(slowest, rate_of(alone));
    }
    return slowest;
}

static void report_collapse(const CheckContext *context, size_t first, size_t end, double alone) {
    const TransferResult *const copy = context->transfers[first];
    const Flow *const flow = &copy->path.flow;
    const bool among_peers = flow_kind(flow) == PATH_PEER;
    Finding *const finding = report_add_finding(
        context->report, FINDING_COLLAPSE, flow->from, flow->to,
        "%zu flows%s total %.1f GB/s together, though the slowest gets %.1f alone: ", end - first,
        !among_peers                                 ? ""
        : same_endpoint(flow->initiator, flow->from) ? ", pushed,"
                                                     : ", pulled,",
        copy->total, alone);
    list_flows(context, finding, first, end, true);
    if (among_peers) {
        add_peer_causes(finding, context->report, flow);
    }
}

const char *check_concurrent_rates(CheckContext *context) {
    bool compared = false;
    bool reported = false;
    for (size_t first = 0, end = 0; first < context->transfer_count; first = end) {
        end = group_end(context, first);
        const TransferResult *const copy = context->transfers[first];
        const double alone = end - first > 1 && copy->path.mode.method == METHOD_ENGINE
                                 ? slowest_alone(context, first, end)
                                 : NAN;
        compared = compared || !isnan(alone);
        if (!(copy->total < alone * COLLAPSE_SHARE)) {
            continue;
        }
        for (size_t i = first; i < end; i++) {
            context->transfers[i]->base.suspect = true;
        }
        if (!reported) {
            report_collapse(context, first, end, alone);
        }
        reported = true;
    }
    return compared ? NULL : NOT_APPLICABLE;
}
