/* Timing a sum, in a worker. Each sample is the ns that one call took. */
#pragma once

#include "bench/common/worker_context.h"
#include "model/sum_result.h"
#include "os/system.h"

/* A sum of 10^9 elements on one core takes longer than this, and so is timed once. */
#define SUM_SLOW_SECONDS 0.4
/* Sums repeat closely, so a few more samples than an interval needs are enough. */
#define SUM_AMPLE_SAMPLES 25
#define SUM_AMPLE_SECONDS 0.02

/* Whether to take another sample of a sum whose first sample began at `start`. */
static inline bool sum_wants_more(const SumResult *result, double start) {
    const size_t count = result->base.sample_count;
    const double limit = count < INTERVAL_MIN_SAMPLES ? SUM_SLOW_SECONDS : SUM_AMPLE_SECONDS;
    return count == 0 || (count < SUM_AMPLE_SAMPLES && os_now() - start < limit);
}

bool sum_on_cpu(WorkerContext *worker, SumResult *result, Error *error);
/* For a backend that has a `sum`; it makes only those that are waited for. */
bool sum_through_graphics_api(WorkerContext *worker, SumResult *result, Error *error);
bool sum_on_gpu(WorkerContext *worker, SumResult *result, Error *error);
