/* Groups of tasks whose ranks run collectives together, as task 0 directs them. Several groups take each step
 * at once. One that fails takes no further step, and the others go on. */
#pragma once

#include "cluster/world.h"

/* Seconds for one operation in one sample, over the ranks. */
typedef struct {
    double first, mean, least, most;
} RankTimes;

typedef struct {
    JobTask **tasks;
    size_t task_count;
    uint32_t ranks, hosts;
    uint64_t buffer_bytes; /* the largest size that it can run */
    JobFailure *failures;  /* one for each node and cause to blame, faults first; or one without a host */
    size_t failure_count;

    double latency; /* seconds, of the collective that it last ran */

    /* Of the latest step. */
    RankStep step;
    RankTimes times[RANK_SAMPLES_MAX];
    uint64_t wrong; /* elements */
    bool verified;
} RankGroup;

/* Does nothing for a task without GPUs. The tasks of one node must come together, or `hosts` is too high. */
void group_add(RankGroup *group, JobTask *task);
void group_free(RankGroup *group);
/* Ends its workers, so that its tasks can start afresh after a failure. */
void group_release(World *world, const RankGroup *group);
/* Copies its failures to the report. */
void group_report_failures(const World *world, const RankGroup *group);

static inline bool group_is_sound(const RankGroup *group) {
    return group->failure_count == 0;
}

/* Each gets buffers for `wanted_bytes`, or for as much as its GPUs have room for; under `least_bytes`, it
 * fails. `prefers_ring` is for groups of several hosts. */
void groups_connect(World *world, RankGroup *groups, size_t count, uint64_t wanted_bytes,
                    uint64_t least_bytes, bool prefers_ring);

/* With no samples, the effort suits the time that an operation is expected to take. */
typedef struct {
    uint32_t warm_ups, samples, repeats;
    bool is_preliminary; /* it only tells how long a later size will take */
} Effort;

/* Runs `operation` at `bytes`, or with one element where that is 0 and the effort is left open. It runs some
 * smaller sizes first where no earlier one tells how long this may take. */
void groups_measure(World *world, RankGroup *groups, size_t count, CollectiveOperation operation,
                    uint64_t bytes, Effort effort);

/* The median over the latest samples of the ranks' mean time. */
double group_seconds(const RankGroup *group);

/* blame.c. The first finds the ranks behind a step that did not end on all; the second, behind wrong data. */
void group_blame_failure(const World *world, RankGroup *group, const Error *stop);
void group_blame_wrong_data(const World *world, RankGroup *group);
