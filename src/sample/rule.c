#include "sample/rule.h"

#include "sample/statistics.h"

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

void pace_add_warm_up(Pace *pace, double rate, double seconds, bool reshaped) {
    const bool settled = pace->warm_ups > 0 && rate <= pace->warm_up_rate * WARM_UP_GAIN;
    pace->warm_ups++;
    pace->warm_up_rate = rate;
    pace->warm =
        (!reshaped && (settled || seconds >= WARM_UP_LONG_SECONDS)) || pace->warm_ups >= WARM_UP_MAX_SAMPLES;
}

void pace_add_sample(Pace *pace, double seconds) {
    pace->samples++;
    pace->seconds += seconds;
}

bool rule_round_is_over(const Rule *rule, const Pace *pace) {
    if (rule->duration > 0) {
        return pace->seconds >= rule->duration * (pace->rounds + 1) / ROUNDS_PER_DURATION;
    }
    return pace->samples >= (pace->rounds + 1) * SAMPLES_PER_ROUND || rule_is_met(rule, pace);
}

void pace_end_round(Pace *pace, double spread) {
    memmove(pace->spreads + 1, pace->spreads, sizeof pace->spreads - sizeof pace->spreads[0]);
    pace->spreads[0] = spread;
    pace->rounds++;
}

bool rule_is_met(const Rule *rule, const Pace *pace) {
    if (rule->duration > 0) {
        return pace->seconds >= rule->duration;
    }
    if (rule->samples > 0) {
        return pace->samples >= rule->samples;
    }
    if (pace->samples < INTERVAL_MIN_SAMPLES) {
        return pace->samples >= MIN_SAMPLES &&
               pace->seconds >= (rule->hasty ? HASTY_CAP_SECONDS : PATIENCE_SECONDS);
    }
    const bool on_plateau = pace->samples >= PLATEAU_MIN_SAMPLES &&
                            pace->spreads[0] >= pace->spreads[SPREAD_HISTORY - 1] * PLATEAU_RATIO;
    return pace->spreads[0] <= TARGET_SPREAD || on_plateau ||
           pace->seconds >= (rule->hasty ? HASTY_CAP_SECONDS : TIME_CAP_SECONDS);
}

double rule_progress(const Rule *rule, const Pace *pace) {
    if (rule->duration > 0) {
        return MIN(pace->seconds / rule->duration, 1.0);
    }
    const uint32_t expected =
        rule->samples > 0 ? rule->samples : MAX(pace->samples + 1, INTERVAL_MIN_SAMPLES + 1);
    return (double)pace->samples / expected;
}
