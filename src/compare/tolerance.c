#include "compare/tolerance.h"

#include "health/judge.h"

#include <math.h>
#include <string.h>

/* From here on a sum takes a hundred times as long as its launch. */
#define AMPLE_ELEMENTS 100000000

/* A fleet's 10% lies between the few percent by which sound nodes differ and the 15% that must fail. It can
 * be that narrow for host links, because a group that drifts shows it and widens its own bar. */
static const struct {
    double pair, fleet;
} tolerances[DRIFT_COUNT] = {
    [DRIFT_GPU] = {0.05, 0.10},       /* repeats to 0.1%, but clocks follow the temperature */
    [DRIFT_PEER] = {0.10, 0.10},      /* sound NVLinks give 81 to 91% of their limit */
    [DRIFT_HOST_LINK] = {0.30, 0.10}, /* on a shared host a sound link gives 40 to 55 GB/s */
    [DRIFT_CORE] = {0.40, 0.40},      /* in one guest, L2 moved by 25% and memory by 37% within a minute */
    [DRIFT_SHARED] = {0.30, 0.30},    /* neighbours take their share of memory and of the last cache */
    [DRIFT_ERRATIC] = {1.00, 1.00},   /* drives, networks and schedulers all serve others too */
    [DRIFT_PLACED] = {5.00, 5.00},    /* two cores of a guest share a cache in one run, and not in the next */
};

double pair_tolerance(Drift drift, double asked) {
    return isnan(asked) ? tolerances[drift].pair : asked;
}

double fleet_tolerance(Drift drift, double asked) {
    return isnan(asked) ? tolerances[drift].fleet : asked;
}

Drift drift_of_result(const Report *report, const Result *result) {
    const TransferMode *const mode = &result->path.mode;
    const Flow *const flow = &result->path.flow;
    if (flow->initiator == HOST || report->devices[flow->initiator].software ||
        report->devices[flow->initiator].integrated || mode->figure == METRIC_COPY_TIME ||
        mode->figure == METRIC_QUEUE_TIME) {
        return DRIFT_SHARED;
    }
    if (flow_touches_host(flow) || flow->route == ROUTE_STAGED) {
        return mode->traffic == TRAFFIC_ALONE && mode->memory == MEMORY_PINNED ? DRIFT_HOST_LINK
                                                                               : DRIFT_SHARED;
    }
    return flow_kind(flow) == PATH_WITHIN_GPU && result_is_ample(report, result) ? DRIFT_GPU : DRIFT_PEER;
}

static bool starts_with_any(const char *name, const char *const *starts) {
    for (; *starts != NULL; starts++) {
        if (strncmp(name, *starts, strlen(*starts)) == 0) {
            return true;
        }
    }
    return false;
}

#define IS_NAMED(reading, ...) starts_with_any((reading)->name, (const char *const[]){__VA_ARGS__, NULL})

Drift drift_of_reading(const Reading *reading) {
    if (reading->device != HOST) {
        if (IS_NAMED(reading, "gpu-launch", "gpu-upload", "gpu-download", "gpu-nvlink", "memcpy",
                     "one-pass-")) {
            return DRIFT_SHARED; /* the host takes part */
        }
        return reading->test == TEST_SUM && json_get_integer(reading->facts, "elements") >= AMPLE_ELEMENTS
                   ? DRIFT_GPU
                   : DRIFT_PEER;
    }
    if (IS_NAMED(reading, "clock-read", "fp-", "branch-", "snappy-", "l1", "l2", "memory-") ||
        strcmp(reading->name, "mutex") == 0) {
        return DRIFT_CORE;
    }
    if (IS_NAMED(reading, "mutex-handover", "wake-spinning", "l3-", CORE_PAIR)) {
        return DRIFT_PLACED;
    }
    return reading->test == TEST_SUM ? DRIFT_SHARED : DRIFT_ERRATIC;
}
