#include "bench/burn/rate_history.h"

#include "util/statistics.h"

#include <math.h>

/* A tenth of a burn outlasts a passing dip, and still ends near its hottest. */
#define STRETCHES 10
/* The fewest whose median ignores an outlier. */
#define STRETCH_LEAST_POINTS 3

void history_add(RateHistory *history, double rate) {
    if (history->seen++ % (UINT64_C(1) << history->halvings) != 0) {
        return;
    }
    if (history->count == HISTORY_POINTS_MAX) {
        history->count /= 2;
        history->halvings++;
        for (size_t i = 0; i < history->count; i++) {
            history->points[i] = history->points[2 * i];
        }
    }
    history->points[history->count++] = rate;
}

RateTrend history_trend(const RateHistory *history) {
    const size_t count = history->count;
    const size_t length = MAX(count / STRETCHES, STRETCH_LEAST_POINTS);
    RateTrend trend = {NAN, NAN};
    if (count >= length) {
        trend.final = summarise(history->points + count - length, length).median;
    }
    for (size_t first = count / STRETCHES; first + 2 * length <= count; first += length) {
        trend.settled = fmax(trend.settled, summarise(history->points + first, length).median);
    }
    return trend;
}
