#include "bench/latency/batch.h"

#include "bench/latency/cycle.h"
#include "os/system.h"

#include <math.h>

/* A batch's length. Most batches fall between interrupts, and a clock that ticks every 100 ns suffices. */
#define LEAST_NS 50e3
#define LEAST_CLOCK_READS 1000

static double time_ns(BatchWork work, void *context, uint64_t laps) {
    const double start = os_now();
    work(context, laps);
    return (os_now() - start) * GIGA;
}

void batch_sample(Probe *probe, BatchWork work, void *context, uint32_t lap_steps) {
    const double clock = clock_read_ns();
    const double wanted = fmax(LEAST_NS, LEAST_CLOCK_READS * clock);
    uint64_t laps = 1;
    /* Each length is timed twice, so that a cold start or an interrupt does not end the search. */
    while (fmin(time_ns(work, context, laps), time_ns(work, context, laps)) < wanted) {
        laps *= 2;
    }
    const double cycle_before = cycle_ns();
    const double deadline = os_now() + BATCH_PASS_SECONDS;
    while (probe_wants_more(probe, BATCH_LEAST_SAMPLES, deadline)) {
        probe_add_sample(probe, (time_ns(work, context, laps) - clock) / (double)(laps * lap_steps));
    }
    probe->cycle_ns = (cycle_before + cycle_ns()) / 2;
}
