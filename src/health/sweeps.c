/* What a path's rates at several sizes say. Between two sizes, a copy's time is taken to be a straight line.
 */
#include "health/judge.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double fixed_seconds, seconds_per_byte;
} Line;

static Line line_through(const Result *small, const Result *large) {
    const double sizes[] = {(double)small->path.bytes, (double)large->path.bytes};
    const double times[] = {sizes[0] / GIGA / small->summary.median, sizes[1] / GIGA / large->summary.median};
    const double slope = (times[1] - times[0]) / (sizes[1] - sizes[0]);
    return (Line){times[0] - sizes[0] * slope, slope};
}

static void add_sweep(Report *report, const Result *const *points, size_t count) {
    Sweep *const sweep = APPEND(report->sweeps, report->sweep_count);
    *sweep = (Sweep){.results = allocate(count, sizeof(size_t)), .count = count, .half_bytes = NAN};
    for (size_t i = 0; i < count; i++) {
        sweep->results[i] = (size_t)(points[i] - report->results);
        sweep->best = MAX(sweep->best, points[i]->summary.median);
    }
    const double fixed = line_through(points[0], points[count - 1]).fixed_seconds;
    sweep->fixed_seconds = MAX(fixed, 0);
    size_t above = 0;
    while (points[above]->summary.median < sweep->best / 2) {
        above++;
    }
    if (above > 0) {
        const Line line = line_through(points[above - 1], points[above]);
        sweep->half_bytes = line.fixed_seconds / (2 / (sweep->best * GIGA) - line.seconds_per_byte);
    }
}

static int compare_by_series_and_size(const void *a, const void *b) {
    const Path *const left = &(*(const Result *const *)a)->path;
    const Path *const right = &(*(const Result *const *)b)->path;
    const int order = path_compare_series(left, right);
    return order != 0 ? order : (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

void judge_sweeps(Report *report) {
    const Result **const sorted = allocate(report->result_count, sizeof(const Result *));
    size_t count = 0;
    for (size_t i = 0; i < report->result_count; i++) {
        if (result_is_ok(&report->results[i]) && report->results[i].path.mode.figure == METRIC_RATE) {
            sorted[count++] = &report->results[i];
        }
    }
    qsort(sorted, count, sizeof(const Result *), compare_by_series_and_size);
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
