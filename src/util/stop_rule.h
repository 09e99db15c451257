/* When to stop sampling a path. The caller supplies the time, so the rule needs no clock. */
#pragma once

#include "util/util.h"

typedef struct {
    double duration;  /* seconds to spend on each path, or 0 */
    uint32_t samples; /* samples to take of each path, or 0 */
    double spread;    /* that is narrow enough, if wider than the usual one */
    bool in_sweep;    /* one of many sizes, so a slow path may stop with too few samples for an interval */
    bool in_steps;    /* with a duration: each sample is a turn, so that such jobs run side by side */
} StopRule;

#define SPREAD_HISTORY 4

typedef struct {
    uint32_t samples, rounds;
    double seconds;
    double spreads[SPREAD_HISTORY]; /* after the latest rounds, newest first */
    uint32_t warm_ups;
    double warm_up_rate;
    bool warm;
} SamplingState;

/* Records a warm-up sample, whose transfer took `seconds`, and updates `warm`. `params_changed` means that
 * the next sample will use other parameters. */
void sampling_add_warm_up(SamplingState *sampling, double rate, double seconds, bool params_changed);
void sampling_add_sample(SamplingState *sampling, double seconds);

/* Paths are sampled in turns. Returns whether this path has finished its current turn. */
bool stop_rule_round_is_over(const StopRule *rule, const SamplingState *sampling);
void sampling_end_round(SamplingState *sampling, double spread);
bool stop_rule_is_met(const StopRule *rule, const SamplingState *sampling);

/* An estimate from 0 to 1, for the progress bar. */
double stop_rule_progress(const StopRule *rule, const SamplingState *sampling);
