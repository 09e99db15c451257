/* When to stop sampling a path. The caller supplies the time, so the rule needs no clock. */
#ifndef BUSMETER_SAMPLE_RULE_H
#define BUSMETER_SAMPLE_RULE_H

#include "base/base.h"

typedef struct {
    double duration;  /* seconds to spend on each path, or 0 */
    uint32_t samples; /* samples to take of each path, or 0 */
    bool hasty;       /* one of many sizes: a slow one may end with too few samples for an interval */
} Rule;

#define SPREAD_HISTORY 4

typedef struct {
    uint32_t samples, rounds;
    double seconds;
    double spreads[SPREAD_HISTORY]; /* after the latest rounds, newest first */
    uint32_t warm_ups;
    double warm_up_rate;
    bool warm;
} Pace;

/* Counts a discarded sample of that rate, whose transfer took `seconds`, and decides on `warm`.
 * `reshaped` says that the next sample will be made differently. */
void pace_add_warm_up(Pace *pace, double rate, double seconds, bool reshaped);
void pace_add_sample(Pace *pace, double seconds);

/* Whether this path has had its turn, so that the others get theirs before it goes on. */
bool rule_round_is_over(const Rule *rule, const Pace *pace);
void pace_end_round(Pace *pace, double spread);
bool rule_is_met(const Rule *rule, const Pace *pace);

/* A guess, from 0 to 1, for the progress bar. */
double rule_progress(const Rule *rule, const Pace *pace);

#endif
