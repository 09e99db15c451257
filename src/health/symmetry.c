/* Whether each path is as fast as its way back. */
#include "health/judge.h"

#include <math.h>

static bool stands_before(const Result *a, const Result *b) {
    if (cause_is_fault(a->cause) || cause_is_fault(b->cause)) {
        return cause_is_fault(a->cause) && (!cause_is_fault(b->cause) || a->cause < b->cause);
    }
    if (!result_is_ok(a) || !result_is_ok(b)) {
        return result_is_ok(a);
    }
    /* Kinds of memory have default sizes of their own; within a kind, the largest size counts. */
    if (a->path.bytes != b->path.bytes && a->path.mode.memory == b->path.mode.memory) {
        return a->path.bytes > b->path.bytes;
    }
    return a->summary.median > b->summary.median;
}

const Result *matrix_cell_on_node(const Report *report, Api api, End from, End to, int32_t node) {
    const Result *best = NULL;
    for (size_t i = 0; i < report->result_count; i++) {
        const Result *const result = &report->results[i];
        const Path *const path = &result->path;
        if (path->flow.from == from && path->flow.to == to && path->mode.api == api &&
            path_is_plain_copy(path) && (node == NO_NODE || path->flow.numa_node == node) &&
            (best == NULL || stands_before(result, best))) {
            best = result;
        }
    }
    return best;
}

const Result *matrix_cell(const Report *report, Api api, End from, End to) {
    return matrix_cell_on_node(report, api, from, to, NO_NODE);
}

static double cell_rate(const Report *report, Api api, End from, End to) {
    const Result *const cell = matrix_cell(report, api, from, to);
    return cell != NULL && result_is_ok(cell) ? cell->summary.median : NAN;
}

/* The rating is gpu_bandwidth_bonanza's: the root of the squared differences, over both halves of the matrix.
 */
void judge_symmetry(Report *report) {
    report->symmetry_count = 0;
    for (Api api = 0; api < API_COUNT; api++) {
        Symmetry symmetry = {.api = api, .percent = -1};
        double squares = 0;
        for (End one = HOST; one < (End)report->device_count; one++) {
            for (End other = one + 1; other < (End)report->device_count; other++) {
                const double there = cell_rate(report, api, one, other);
                const double back = cell_rate(report, api, other, one);
                if (isnan(there) || isnan(back)) {
                    continue;
                }
                squares += 2 * (there - back) * (there - back);
                const double percent = 100 * fabs(there - back) / MAX(there, back);
                if (percent > symmetry.percent) {
                    symmetry =
                        (Symmetry){api, 0, there <= back ? one : other, there <= back ? other : one, percent};
                }
            }
        }
        if (symmetry.percent >= 0) {
            symmetry.rating = sqrt(squares) * GIGA / (double)GIB;
            report->symmetries[report->symmetry_count++] = symmetry;
        }
    }
}
