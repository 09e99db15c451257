/* One rank's failure makes all the others fail or wait. This finds the ranks that it began with. */
#include "cluster/group.h"

#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>

/* How far a rank's state points at that rank, from least to most. */
typedef enum {
    BLAME_NONE,
    BLAME_WAITING,   /* it runs, and waits for others */
    BLAME_SILENT,    /* it is stuck in a call, which may itself wait for others */
    BLAME_BYSTANDER, /* NCCL gave an error that a peer or the network can cause */
    BLAME_STOPPED,   /* its task was interrupted */
    BLAME_SUSPENDED,
    BLAME_WRONG_DATA,
    BLAME_OWN_ERROR,
    BLAME_DEAD
} Blame;

typedef struct {
    Blame blame;
    uint64_t
        progress; /* among ranks that are equally stuck, the one that is furthest behind holds up the rest */
    Cause cause;
    const char *reason;
    bool lacks_nccl;
} RankState;

typedef RankState StateReader(const JobTask *task, size_t gpu);

static RankState failure_state(const JobTask *task, size_t gpu) {
    if (task->loss != CAUSE_NONE) {
        return (RankState){task->loss == CAUSE_STOPPED ? BLAME_STOPPED : BLAME_DEAD, 0, task->loss,
                           task->loss_reason, false};
    }
    const RankReply *const reply = &task->reply.replies[gpu];
    if (reply->is_unfinished) {
        return (RankState){reply->is_suspended ? BLAME_SUSPENDED
                           : reply->is_waiting ? BLAME_WAITING
                                               : BLAME_SILENT,
                           reply->is_suspended ? 0 : reply->progress, CAUSE_HUNG, reply->reason, false};
    }
    return (RankState){reply->cause == CAUSE_NONE      ? BLAME_NONE
                       : reply->cause == CAUSE_CRASHED ? BLAME_DEAD
                       : reply->may_be_bystander       ? BLAME_BYSTANDER
                                                       : BLAME_OWN_ERROR,
                       0, reply->cause, reply->reason, reply->lacks_nccl};
}

static bool is_worse(RankState a, RankState b) {
    return a.blame != b.blame ? a.blame > b.blame : a.progress < b.progress;
}

/* Adds a failure for each node with ranks in the worst state for that cause, and returns how many ranks those
 * are. */
static uint32_t blame_cause(const World *world, RankGroup *group, StateReader *read, RankState worst,
                            Cause cause) {
    uint32_t blamed = 0;
    size_t *const places =
        allocate(world->report->job.node_count, sizeof *places); /* of each node's, from 1 */
    FOR_EACH(each, group->tasks, group->task_count) {
        const JobTask *const task = *each;
        for (size_t gpu = 0; gpu < task->gpu_count; gpu++) {
            const RankState state = read(task, gpu);
            if (is_worse(worst, state) || state.cause != cause) {
                continue;
            }
            blamed++;
            if (places[task->node] > 0) {
                group->failures[places[task->node] - 1].ranks++;
                continue;
            }
            JobFailure *const failure = world_add_failure(world, &group->failures, &group->failure_count,
                                                          task, (int32_t)gpu, state.cause, state.reason);
            text_assign(&failure->finding, "%s",
                        state.lacks_nccl ? finding_kinds[FINDING_NCCL_MISSING].name : "");
            places[task->node] = group->failure_count;
        }
    }
    free(places);
    return blamed;
}

/* The same for every cause. The first failure speaks for the group, so faults come first. */
static uint32_t blame_worst(const World *world, RankGroup *group, StateReader *read, RankState worst) {
    uint32_t blamed = 0;
    for (size_t i = 0; i < CAUSE_COUNT; i++) {
        blamed += blame_cause(world, group, read, worst, (Cause)((CAUSE_CORRUPT + i) % CAUSE_COUNT));
    }
    return blamed;
}

/* Replaces the failures with one that names no rank, and no host unless the group has only one. */
static void blame_nobody(const World *world, RankGroup *group) {
    const JobFailure *const first = group->failures;
    const Cause cause = first->cause;
    char *const reason = text_format("%s, as %s reports", first->reason, job_failure_place(first).text);
    CLEAR_RECORDS(group->failures, group->failure_count, job_failure_fields);
    world_add_failure(world, &group->failures, &group->failure_count,
                      group->hosts == 1 ? group->tasks[0] : NULL, -1, cause, reason);
    free(reason);
}

void group_blame_failure(const World *world, RankGroup *group, const Error *stop) {
    RankState worst = {.blame = BLAME_NONE};
    FOR_EACH(task, group->tasks, group->task_count) {
        for (size_t gpu = 0; gpu < (*task)->gpu_count; gpu++) {
            const RankState state = failure_state(*task, gpu);
            worst = is_worse(state, worst) ? state : worst;
        }
    }
    if (stop->cause != CAUSE_NONE && worst.blame <= BLAME_STOPPED) {
        world_add_failure(world, &group->failures, &group->failure_count, NULL, -1, stop->cause, stop->text);
        return;
    }
    const uint32_t blamed = blame_worst(world, group, failure_state, worst);
    /* Ranks that wait, or that lost a connection, point at others. So do most ranks stuck at once. */
    const bool points_elsewhere = worst.blame == BLAME_WAITING || worst.blame == BLAME_BYSTANDER ||
                                  (worst.blame == BLAME_SILENT && 2 * blamed > group->ranks);
    if (points_elsewhere && group->ranks > 1) {
        blame_nobody(world, group);
    }
}

static RankState data_state(const JobTask *task, size_t gpu) {
    return (RankState){task->reply.replies[gpu].wrong > 0 ? BLAME_WRONG_DATA : BLAME_NONE, 0, CAUSE_CORRUPT,
                       "", false};
}

void group_blame_wrong_data(const World *world, RankGroup *group) {
    const CollectiveOperation *const operation = &group->step.operation;
    uint64_t first_wrong = UINT64_MAX;
    FOR_EACH(task, group->tasks, group->task_count) {
        FOR_EACH(reply, (*task)->reply.replies, (*task)->reply.reply_count) {
            first_wrong = reply->wrong > 0 ? MIN(first_wrong, reply->first_wrong) : first_wrong;
        }
    }
    const uint32_t blamed = blame_worst(world, group, data_state, (RankState){.blame = BLAME_WRONG_DATA});
    FOR_EACH(failure, group->failures, group->failure_count) {
        text_assign(&failure->reason,
                    "the %s of %s had %" PRIu64 " wrong element%s over all ranks, the first at byte %" PRIu64,
                    collective_names[operation->collective],
                    format_size(operation_bytes(operation, group->ranks)).text, group->wrong,
                    plural(group->wrong), first_wrong);
    }
    /* Wrong data points at its receiver only where most other ranks got the same data right. */
    const bool all_get_the_same = operation->collective == COLLECTIVE_ALL_REDUCE ||
                                  operation->collective == COLLECTIVE_ALL_GATHER ||
                                  operation->collective == COLLECTIVE_BROADCAST;
    if ((!all_get_the_same || 2 * blamed > group->ranks) && group->ranks > 1) {
        blame_nobody(world, group);
    }
}
