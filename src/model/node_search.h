/* The search for slow and broken nodes: what the trials so far show of each, and which to run next. One slow
 * node slows its pair, so a node is cleared by one good trial, and blamed only beside cleared partners. */
#pragma once

#include "model/collective_job.h"

/* Of what sound nodes reach. Their pairs differ by a few percent, and one dead NIC in four costs more. */
#define TRIAL_SOUND_SHARE 0.8

typedef enum {
    NODE_UNDECIDED,
    NODE_CLEARED,
    NODE_BAD_ALONE,
    NODE_BAD_IN_PAIRS,
    NODE_FAILED /* it has a JobFailure, or no GPU, and takes no further part */
} NodeState;

typedef struct {
    NodeState state;
    double best_alone, best_paired; /* GB/s, or 0 */
    uint32_t tries_alone, tries_paired;
    uint32_t strikes;          /* bad trials with cleared partners */
    const NodeTrial *evidence; /* the gravest trial against it */
    int32_t last_partner;
    bool is_slow_alone;
} NodeStanding;

typedef struct {
    NodeStanding *nodes;              /* the caller frees this */
    double sound_alone, sound_paired; /* GB/s */
    uint32_t rounds, pair_rounds;
} SearchState;

/* False for a trial that names no node of the job, as in a damaged report. */
bool trial_is_valid(const CollectiveJob *job, const NodeTrial *trial);

SearchState search_assess(const CollectiveJob *job);

/* Appends the trials of the next round, in which no node is twice, and returns how many. 0 ends the search.
 */
size_t search_plan_round(CollectiveJob *job);
