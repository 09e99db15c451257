#include "util/stop_rule.h"

#include "util/statistics.h"

#include <string.h>

/* Sampling stops at this spread, which is below any difference that anyone would act on. */
#define TARGET_SPREAD 0.005
/* Three rounds then give the six samples that an interval needs. */
#define SAMPLES_PER_ROUND 2
#define ROUNDS_PER_DURATION 4
/* Sampling for longer gains nothing: within seconds, a shared host drifts by more than averaging removes. */
#define TIME_CAP_SECONDS 0.04
/* A path that misses even a wider spread is disturbed, and a verdict rests on it. */
#define DISTURBED_CAP_SECONDS 0.06
/* A sweep needs less time for each size, since neighbouring sizes confirm each other. */
#define SWEEP_CAP_SECONDS 0.025
/* The time limit while there are still too few samples for an interval. */
#define SLOW_CAP_SECONDS 2.0
/* The fewest samples whose median ignores one outlier. */
#define MIN_SAMPLES 3
/* Sampling also stops once the interval no longer narrows. It narrows in steps, as more samples can be
 * dropped from its ends, and has taken five steps by 20 samples. */
#define PLATEAU_MIN_SAMPLES 20
#define PLATEAU_RATIO 0.95

/* Clocks and links speed up under load. Warm-up lasts while each sample is this much faster than the last. */
#define WARM_UP_GAIN 1.03
#define WARM_UP_MAX_SAMPLES 8
/* One transfer this long is warm-up enough. */
#define WARM_UP_LONG_SECONDS 0.01

void sampling_add_warm_up(SamplingState *sampling, double rate, double seconds, bool params_changed) {
    const bool settled = sampling->warm_ups > 0 && rate <= sampling->warm_up_rate * WARM_UP_GAIN;
    sampling->warm_ups++;
    sampling->warm_up_rate = rate;
    sampling->warm = (!params_changed && (settled || seconds >= WARM_UP_LONG_SECONDS)) ||
                     sampling->warm_ups >= WARM_UP_MAX_SAMPLES;
}

void sampling_add_sample(SamplingState *sampling, double seconds) {
    sampling->samples++;
    sampling->seconds += seconds;
}

bool stop_rule_round_is_over(const StopRule *rule, const SamplingState *sampling) {
    if (rule->in_steps) {
        return sampling->samples > sampling->rounds;
    }
    if (rule->duration > 0) {
        return sampling->seconds >= rule->duration * (sampling->rounds + 1) / ROUNDS_PER_DURATION;
    }
    return sampling->samples >= (sampling->rounds + 1) * SAMPLES_PER_ROUND ||
           stop_rule_is_met(rule, sampling);
}

void sampling_end_round(SamplingState *sampling, double spread) {
    memmove(sampling->spreads + 1, sampling->spreads, sizeof sampling->spreads - sizeof sampling->spreads[0]);
    sampling->spreads[0] = spread;
    sampling->rounds++;
}

bool stop_rule_is_met(const StopRule *rule, const SamplingState *sampling) {
    if (rule->duration > 0) {
        return sampling->seconds >= rule->duration;
    }
    if (rule->samples > 0) {
        return sampling->samples >= rule->samples;
    }
    if (sampling->samples < INTERVAL_MIN_SAMPLES) {
        return sampling->samples >= MIN_SAMPLES &&
               sampling->seconds >= (rule->in_sweep ? SWEEP_CAP_SECONDS : SLOW_CAP_SECONDS);
    }
    const double cap = rule->in_sweep     ? SWEEP_CAP_SECONDS
                       : rule->spread > 0 ? DISTURBED_CAP_SECONDS
                                          : TIME_CAP_SECONDS;
    const bool on_plateau = sampling->samples >= PLATEAU_MIN_SAMPLES &&
                            sampling->spreads[0] >= sampling->spreads[SPREAD_HISTORY - 1] * PLATEAU_RATIO;
    return sampling->spreads[0] <= MAX(rule->spread, TARGET_SPREAD) || on_plateau || sampling->seconds >= cap;
}

double stop_rule_progress(const StopRule *rule, const SamplingState *sampling) {
    if (rule->duration > 0) {
        return MIN(sampling->seconds / rule->duration, 1.0);
    }
    const uint32_t expected =
        rule->samples > 0 ? rule->samples : MAX(sampling->samples + 1, INTERVAL_MIN_SAMPLES + 1);
    return (double)sampling->samples / expected;
}
