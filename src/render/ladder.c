#include "render/ladder.h"

#include <math.h>
#include <string.h>

/* More than any machine has, and few enough that a damaged report cannot ask for gigabytes. */
#define CORES_MAX 1024

const char ladder_credit[] =
    "eshelman's \"HPC-oriented Latency Numbers Every Programmer Should Know\", for hardware of 2016";

static double rung_key(const Result *result, const void *context) {
    (void)context;
    return as_latency(result) != NULL && latency_is_on_ladder(as_latency(result)) ? result->summary.median
                                                                                  : NAN;
}

ResultList ladder_rungs(const Report *report) {
    return results_select(report, rung_key, NULL);
}

static double curve_key(const Result *result, const void *device) {
    const LatencyResult *const row = as_latency(result);
    return row != NULL &&
                   same_endpoint(is_gpu(row->device) ? row->device : HOST, *(const Endpoint *)device) &&
                   latency_is_on_curve(row)
               ? 0
               : NAN;
}

ResultList ladder_curve(const Report *report, Endpoint device) {
    return results_select(report, curve_key, &device);
}

Title ladder_marks(const LatencyResult *row) {
    Title marks = {{0}};
    JOIN_INTO(marks.text, ", ", row->derived ? "derived" : "");
    JOIN_INTO(marks.text, ", ", row->cached.value ? "cached" : "");
    JOIN_INTO(marks.text, ", ", row->loopback.value ? "loopback" : "");
    JOIN_INTO(marks.text, ", ", row->target);
    return marks;
}

Title ladder_description(const LatencyResult *row) {
    Title text;
    TEXT_SET(text.text, "%s", row->title);
    JOIN_INTO(text.text, ": ", row->detail);
    TEXT_APPEND(text.text, "%s%s", row->quoted_also[0] != '\0' ? ". Quoted: " : "", row->quoted_also);
    return text;
}

static bool is_core_pair(const LatencyResult *row) {
    return strcmp(row->name, CORE_PAIR) == 0 && result_is_ok(row) && MIN(row->from_core, row->to_core) >= 0 &&
           MAX(row->from_core, row->to_core) < CORES_MAX;
}

CoreMatrix ladder_cores(const Report *report) {
    size_t count = 0;
    FOR_EACH_RESULT(row, report, as_latency) {
        count = is_core_pair(row) ? MAX(count, (size_t)MAX(row->from_core, row->to_core) + 1) : count;
    }
    const CoreMatrix matrix = {count, allocate(count, sizeof(Label)),
                               allocate(count * count, sizeof(double))};
    for (size_t core = 0; core < count; core++) {
        matrix.names[core] = label("%zu", core);
    }
    for (size_t i = 0; i < count * count; i++) {
        matrix.ns[i] = NAN;
    }
    FOR_EACH_RESULT(row, report, as_latency) {
        if (is_core_pair(row)) {
            const size_t from = (size_t)row->from_core;
            const size_t to = (size_t)row->to_core;
            matrix.ns[from * count + to] = matrix.ns[to * count + from] = row->base.summary.median;
        }
    }
    return matrix;
}
