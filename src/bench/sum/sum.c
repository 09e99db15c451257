#include "bench/sum/sum.h"

#include "os/system.h"

/* A sum of 10^9 elements on one core takes longer than this, and so is timed once. */
#define PATIENCE_SECONDS 0.4
/* Sums repeat closely, so a few more than an interval needs are enough. */
#define AMPLE_SAMPLES 25
#define AMPLE_SECONDS 0.02

bool sum_wants_more(const Outcome *outcome, double start) {
    const double limit = outcome->count < INTERVAL_MIN_SAMPLES ? PATIENCE_SECONDS : AMPLE_SECONDS;
    return outcome->count == 0 || (outcome->count < AMPLE_SAMPLES && os_now() - start < limit);
}

bool sum_probe(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return (task->device == HOST ? sum_on_cpu : sum_on_gpu)(worker, task, outcome, error);
}
