#include "bench/latency/batch.h"

#include "bench/latency/cycle.h"
#include "os/system.h"

#include <math.h>

/* Most batches then fall between interrupts, and a clock that ticks every 100 ns is fine enough. */
#define LEAST_NS 50e3
#define LEAST_CLOCK_READS 1000

static double time_ns(Work work, void *context, uint64_t laps) {
    const double start = os_now();
    work(context, laps);
    return (os_now() - start) * GIGA;
}

void batch_sample(Outcome *outcome, Work work, void *context, uint32_t lap_steps) {
    const double clock = clock_read_ns();
    const double wanted = fmax(LEAST_NS, LEAST_CLOCK_READS * clock);
    uint64_t laps = 1;
    /* Twice, so that a cold start or an interrupt does not end the search. */
    while (fmin(time_ns(work, context, laps), time_ns(work, context, laps)) < wanted) {
        laps *= 2;
    }
    const double cycle_before = cycle_ns();
    const double deadline = os_now() + BATCH_PASS_SECONDS;
    while (outcome_wants_more(outcome, BATCH_LEAST_SAMPLES, deadline)) {
        outcome_add(outcome, (time_ns(work, context, laps) - clock) / (double)(laps * lap_steps));
    }
    outcome->cycle_ns = (cycle_before + cycle_ns()) / 2;
}

uint64_t batch_random(uint64_t *state) {
    *state += UINT64_C(0x9E3779B97F4A7C15);
    uint64_t bits = *state;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}
