/* Timing work that is far shorter than a reading of the clock. */
#pragma once

#include "bench/common/worker_context.h"

/* Of one pass: hundreds of samples, and a dozen such rows in three passes within a second. */
#define BATCH_PASS_SECONDS 0.02
/* With three passes, enough for an interval, however slow the machine. */
#define BATCH_LEAST_SAMPLES 4

typedef void (*Work)(void *context, uint64_t laps);

/* Adds samples of the time of a step, of which a lap has `lap_steps`, and the cycle time around them. */
void batch_sample(Outcome *outcome, Work work, void *context, uint32_t lap_steps);

/* The same numbers on every platform, with no pattern that a branch predictor could find (SplitMix64). */
uint64_t batch_random(uint64_t *state);
