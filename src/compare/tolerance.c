#include "compare/tolerance.h"

#include "model/result_lookup.h"
#include "model/sum_result.h"

#include <math.h>
#include <string.h>

/* From this length on, a sum takes a hundred times as long as its launch. */
#define LONG_SUM_ELEMENTS 100000000

/* A fleet's 10% lies between the few percent by which sound nodes differ and the 15% that must fail. Host
 * links can have it too, because a group whose links drift gets a wider bar from its own scatter. */
static const struct {
    double pair, fleet;
} tolerances[TOLERANCE_COUNT] = {
    [TOLERANCE_GPU] = {0.05, 0.10},       /* repeats to 0.1%, but clocks follow the temperature */
    [TOLERANCE_PEER] = {0.10, 0.10},      /* sound NVLinks give 81 to 91% of their limit */
    [TOLERANCE_HOST_LINK] = {0.30, 0.10}, /* on a shared host a sound link gives 40 to 55 GB/s */
    [TOLERANCE_CORE] = {0.40, 0.40},      /* in one guest, L2 moved by 25% and memory by 37% in a minute */
    [TOLERANCE_SHARED] = {0.30, 0.30},    /* neighbours take their share of memory and of the last cache */
    [TOLERANCE_ERRATIC] = {1.00, 1.00},   /* drives, networks and schedulers all serve others too */
    [TOLERANCE_PLACED] = {5.00, 5.00},    /* a guest's two cores share a cache in some runs only */
};

double pair_tolerance(ToleranceClass class, double asked) {
    return isnan(asked) ? tolerances[class].pair : asked;
}

double fleet_tolerance(ToleranceClass class, double asked) {
    return isnan(asked) ? tolerances[class].fleet : asked;
}

static ToleranceClass class_of_transfer(const Report *report, const TransferResult *transfer) {
    const TransferMode *const mode = &transfer->path.mode;
    const Flow *const flow = &transfer->path.flow;
    const Device *const device = is_gpu(flow->initiator) ? report_device(report, flow->initiator) : NULL;
    if (device == NULL || device->software || device->integrated || mode->metric == METRIC_COPY_TIME ||
        mode->metric == METRIC_QUEUE_TIME) {
        return TOLERANCE_SHARED;
    }
    if (flow_touches_host(flow) || flow->route == ROUTE_STAGED) {
        return mode->traffic == TRAFFIC_ALONE && mode->memory == MEMORY_PINNED ? TOLERANCE_HOST_LINK
                                                                               : TOLERANCE_SHARED;
    }
    return flow_kind(flow) == PATH_WITHIN_GPU && transfer_is_large_enough(report, transfer) ? TOLERANCE_GPU
                                                                                            : TOLERANCE_PEER;
}

static bool starts_with_any(const char *name, const char *const *starts) {
    for (; *starts != NULL; starts++) {
        if (strncmp(name, *starts, strlen(*starts)) == 0) {
            return true;
        }
    }
    return false;
}

#define IS_NAMED(row, ...) starts_with_any((row)->name, (const char *const[]){__VA_ARGS__, NULL})

static ToleranceClass class_of_latency(const LatencyResult *row) {
    if (is_gpu(row->device)) {
        const bool involves_host = IS_NAMED(row, "gpu-launch", "gpu-upload", "gpu-download", "gpu-nvlink");
        return involves_host ? TOLERANCE_SHARED : TOLERANCE_PEER;
    }
    if (IS_NAMED(row, "clock-read", "fp-", "branch-", "snappy-", "l1", "l2", "memory-") ||
        strcmp(row->name, "mutex") == 0) {
        return TOLERANCE_CORE;
    }
    return IS_NAMED(row, "mutex-handover", "wake-spinning", "l3-", CORE_PAIR) ? TOLERANCE_PLACED
                                                                              : TOLERANCE_ERRATIC;
}

static ToleranceClass class_of_sum(const SumResult *sum) {
    const SumMethod method = sum->params.method;
    if (!is_gpu(sum->device) || method == SUM_MEMCPY || sum_is_waited_for(method)) {
        return TOLERANCE_SHARED; /* the host takes part */
    }
    return sum->params.vector.elements >= LONG_SUM_ELEMENTS ? TOLERANCE_GPU : TOLERANCE_PEER;
}

/* Four kinds span several classes. Any other has the one that its ResultKind names. */
ToleranceClass tolerance_class(const Report *report, const Result *result) {
    return as_transfer(result) != NULL  ? class_of_transfer(report, as_transfer(result))
           : as_latency(result) != NULL ? class_of_latency(as_latency(result))
           : as_sum(result) != NULL     ? class_of_sum(as_sum(result))
           : as_collective(result) != NULL && as_collective(result)->bytes < COLLECTIVE_STEADY_BYTES
               ? TOLERANCE_ERRATIC
               : result->kind->tolerance;
}
