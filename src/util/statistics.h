/* Order statistics, which one outlier cannot move. */
#pragma once

#include "util/util.h"

/* The fewest samples whose range is a 95% interval for the median. */
#define INTERVAL_MIN_SAMPLES 6

typedef struct {
    double median;
    double low, high; /* the median's 95% interval; NAN with too few samples */
    double p5, p95, p99;
} Summary;

void sort_doubles(double *values, size_t count);

/* All NAN when `count` is zero. */
Summary summarise(const double *samples, size_t count);

/* Half the width of the 95% interval, as a fraction of the median. */
double summary_spread(const Summary *summary);
