#include "util/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_doubles(const void *a, const void *b) {
    const double left = *(const double *)a;
    const double right = *(const double *)b;
    return (left > right) - (left < right);
}

void sort_doubles(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
}

/* How many samples can be dropped from each end while the rest still contain the true median 95% of the time.
 * The count of samples below the true median is binomial, whatever their distribution. */
static size_t droppable(size_t count) {
    const double n = (double)count;
    double log_term = -n * log(2);
    double tail = 0;
    for (size_t below = 0;; below++) {
        tail += exp(log_term);
        if (tail > 0.025) {
            return below - 1;
        }
        log_term += log((n - (double)below) / ((double)below + 1));
    }
}

/* The index of a percentile among sorted samples, by the nearest-rank method. */
static size_t rank(size_t count, size_t percent) {
    return (size_t)divide_up(count * percent, 100) - 1;
}

Summary summarise(const double *samples, size_t count) {
    Summary summary = {NAN, NAN, NAN, NAN, NAN, NAN};
    if (count == 0) {
        return summary;
    }
    double *const sorted = memcpy(allocate(count, sizeof *sorted), samples, count * sizeof *sorted);
    sort_doubles(sorted, count);
    summary.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    summary.p5 = sorted[count - 1 - rank(count, 95)];
    summary.p95 = sorted[rank(count, 95)];
    summary.p99 = sorted[rank(count, 99)];
    if (count >= INTERVAL_MIN_SAMPLES) {
        const size_t dropped = droppable(count);
        summary.low = sorted[dropped];
        summary.high = sorted[count - 1 - dropped];
    }
    free(sorted);
    return summary;
}

double summary_spread(const Summary *summary) {
    return summary->high == summary->low ? 0 : (summary->high - summary->low) / 2 / summary->median;
}
