/* A rate over a burn of any length, in bounded memory. */
#pragma once

#include "util/util.h"

/* Half of these still give each stretch of the trend 50 points. */
#define HISTORY_POINTS_MAX 1024

/* Starts zeroed. When it is full it drops every other point, and from then on keeps half as many. */
typedef struct {
    double points[HISTORY_POINTS_MAX];
    size_t count;
    uint64_t seen;
    uint32_t halvings;
} RateHistory;

void history_add(RateHistory *history, double rate);

/* The medians of its best stretch after the first, when the GPU was still warming, and of its last. NAN with
 * too few points. */
typedef struct {
    double settled, final;
} RateTrend;

RateTrend history_trend(const RateHistory *history);
