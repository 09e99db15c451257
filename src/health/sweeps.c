/* Works out what a path's rates at several sizes say. Between two sizes, a copy's time is a straight line. */
#include "health/analysis.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double fixed_seconds, seconds_per_byte;
} TimeLine;

static TimeLine line_through(const TransferResult *small, const TransferResult *large) {
    const double sizes[] = {(double)small->path.bytes, (double)large->path.bytes};
    const double times[] = {sizes[0] / GIGA / small->base.summary.median,
                            sizes[1] / GIGA / large->base.summary.median};
    const double slope = (times[1] - times[0]) / (sizes[1] - sizes[0]);
    return (TimeLine){times[0] - sizes[0] * slope, slope};
}

static void add_sweep(Report *report, const TransferResult *const *points, size_t count) {
    Sweep *const sweep = APPEND(report->sweeps, report->sweep_count);
    *sweep = (Sweep){.path = points[0]->path,
                     .points = allocate(count, sizeof(const TransferResult *)),
                     .count = count,
                     .half_bytes = NAN};
    for (size_t i = 0; i < count; i++) {
        sweep->points[i] = points[i];
        sweep->best = MAX(sweep->best, points[i]->base.summary.median);
    }
    const double fixed = line_through(points[0], points[count - 1]).fixed_seconds;
    sweep->fixed_ns = MAX(fixed, 0) * GIGA;
    size_t above = 0;
    while (points[above]->base.summary.median < sweep->best / 2) {
        above++;
    }
    if (above > 0) {
        const TimeLine line = line_through(points[above - 1], points[above]);
        sweep->half_bytes = line.fixed_seconds / (2 / (sweep->best * GIGA) - line.seconds_per_byte);
    }
}

static int compare_by_series_and_size(const void *a, const void *b) {
    const Path *const left = &(*(const TransferResult *const *)a)->path;
    const Path *const right = &(*(const TransferResult *const *)b)->path;
    const int order = path_compare_series(left, right);
    return order != 0 ? order : (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

void analyse_sweeps(Report *report) {
    const TransferResult **const sorted = allocate(report->result_count, sizeof(const TransferResult *));
    size_t count = 0;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if (result_is_ok(transfer) && transfer->path.mode.metric == METRIC_RATE) {
            sorted[count++] = transfer;
        }
    }
    qsort(sorted, count, sizeof(const TransferResult *), compare_by_series_and_size);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && path_compare_series(&sorted[first]->path, &sorted[end]->path) == 0) {
            end++;
        }
        if (end - first >= SWEEP_MIN_SIZES) {
            add_sweep(report, sorted + first, end - first);
        }
    }
    free(sorted);
}
