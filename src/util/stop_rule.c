#include "util/stop_rule.h"

#include "util/statistics.h"

#include <string.h>

/* Tighter than any difference that anyone would act on. */
#define TARGET_SPREAD 0.005
/* Three rounds then give the six samples that an interval needs. */
#define SAMPLES_PER_ROUND 2
#define ROUNDS_PER_DURATION 4
/* A shared host drifts by more within seconds than longer sampling could average out. */
#define TIME_CAP_SECONDS 0.06
/* In a sweep, neighbouring sizes confirm each other. */
#define HASTY_CAP_SECONDS 0.025
/* How long slow samples may take to become enough for an interval. */
#define PATIENCE_SECONDS 2.0
/* The fewest whose median outvotes one wild sample. */
#define MIN_SAMPLES 3
/* An interval narrows in steps, as more samples can be dropped from its ends; by 20 it has taken five. */
#define PLATEAU_MIN_SAMPLES 20
#define PLATEAU_RATIO 0.95

/* Clocks and links speed up under load. Warm-up lasts while each sample gains this much on the last. */
#define WARM_UP_GAIN 1.03
#define WARM_UP_MAX_SAMPLES 8
/* A transfer this long has done the warming by itself. */
#define WARM_UP_LONG_SECONDS 0.01

void sampling_add_warm_up(SamplingState *sampling, double rate, double seconds, bool reshaped) {
    const bool settled = sampling->warm_ups > 0 && rate <= sampling->warm_up_rate * WARM_UP_GAIN;
    sampling->warm_ups++;
    sampling->warm_up_rate = rate;
    sampling->warm = (!reshaped && (settled || seconds >= WARM_UP_LONG_SECONDS)) ||
                     sampling->warm_ups >= WARM_UP_MAX_SAMPLES;
}

void sampling_add_sample(SamplingState *sampling, double seconds) {
    sampling->samples++;
    sampling->seconds += seconds;
}

bool stop_rule_round_is_over(const StopRule *rule, const SamplingState *sampling) {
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
               sampling->seconds >= (rule->hasty ? HASTY_CAP_SECONDS : PATIENCE_SECONDS);
    }
    const bool on_plateau = sampling->samples >= PLATEAU_MIN_SAMPLES &&
                            sampling->spreads[0] >= sampling->spreads[SPREAD_HISTORY - 1] * PLATEAU_RATIO;
    return sampling->spreads[0] <= TARGET_SPREAD || on_plateau ||
           sampling->seconds >= (rule->hasty ? HASTY_CAP_SECONDS : TIME_CAP_SECONDS);
}

double stop_rule_progress(const StopRule *rule, const SamplingState *sampling) {
    if (rule->duration > 0) {
        return MIN(sampling->seconds / rule->duration, 1.0);
    }
    const uint32_t expected =
        rule->samples > 0 ? rule->samples : MAX(sampling->samples + 1, INTERVAL_MIN_SAMPLES + 1);
    return (double)sampling->samples / expected;
}
