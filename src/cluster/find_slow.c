/* Runs the rounds of trials that model/node_search.c plans. */
#include "cluster/collectives.h"

#include "model/node_search.h"

#include <math.h>
#include <stdlib.h>

/* Trials are compared with each other, so they need not quite reach the full rate. */
#define TRIAL_BYTES (256 * MIB)
/* Any less would compare latencies. */
#define LEAST_TRIAL_BYTES (16 * MIB)

static void form_groups(const World *world, const NodeTrial *trials, RankGroup *groups, size_t count) {
    size_t *const places =
        allocate(world->report->job.node_count, sizeof *places); /* of each node's, from 1 */
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++) {
            const int32_t node = side == 0 ? trials[i].first : trials[i].second;
            if (node != NO_JOB_NODE) {
                places[node] = 2 * i + 1 + (size_t)side;
            }
        }
        FOR_EACH(task, world->tasks, world->task_count) {
            const size_t place = task->has_joined ? places[task->node] : 0;
            if (place > 0 && (int)((place - 1) % 2) == side) {
                group_add(&groups[(place - 1) / 2], task);
            }
        }
    }
    free(places);
}

/* Returns whether the trial counts. It does not if a node failed by itself, which says nothing of its
 * partner. Wrong data may be the sender's doing, so that is left to the search. */
static bool record_trial(const World *world, RankGroup *group, NodeTrial *trial) {
    if (group_is_sound(group) && group->wrong > 0) {
        group_blame_wrong_data(world, group);
    }
    if (group_is_sound(group)) {
        const double gigabytes = (double)operation_bytes(&group->step.operation, group->ranks) / GIGA;
        trial->value =
            gigabytes / group_seconds(group) * collective_bus_factor(COLLECTIVE_ALL_REDUCE, group->ranks);
        return true;
    }
    const JobFailure *const first = group->failures;
    const bool is_placed = first->host[0] != '\0' && (first->cause != CAUSE_CORRUPT || group->hosts == 1);
    if (is_placed) {
        group_report_failures(world, group);
    }
    trial->cause = first->cause;
    text_assign(&trial->reason, "%s", first->reason);
    return !is_placed && first->cause != CAUSE_STOPPED;
}

static void run_round(World *world, size_t count) {
    CollectiveJob *const job = &world->report->job;
    NodeTrial *const trials = job->trials + job->trial_count - count;
    RankGroup *const groups = allocate(count, sizeof *groups);
    form_groups(world, trials, groups, count);
    const bool is_first = job->trial_bytes == 0;
    groups_connect(world, groups, count, is_first ? TRIAL_BYTES : job->trial_bytes,
                   is_first ? LEAST_TRIAL_BYTES : job->trial_bytes, true);
    job->trial_bytes = is_first ? TRIAL_BYTES : job->trial_bytes;
    FOR_EACH(group, groups, count) {
        while (group_is_sound(group) && job->trial_bytes > group->buffer_bytes) {
            job->trial_bytes /= 2;
        }
    }
    groups_measure(world, groups, count, (CollectiveOperation){.type = ncclFloat32}, job->trial_bytes,
                   (Effort){0});
    job->trial_count -= count;
    for (size_t i = 0; i < count; i++) {
        if (record_trial(world, &groups[i], &trials[i])) {
            job->trials[job->trial_count++] = trials[i];
        } else {
            record_free(&node_trial_fields, &trials[i]);
        }
    }
    /* Task 0 waits for its own workers, so the others are told first. */
    for (size_t i = count; i-- > 0;) {
        if (!group_is_sound(&groups[i])) {
            group_release(world, &groups[i]);
        }
        group_free(&groups[i]);
    }
    free(groups);
}

void find_slow_nodes(World *world) {
    CollectiveJob *const job = &world->report->job;
    Error stop = {0};
    while (job->node_count > 1 && pool_may_continue(world->local.pool, INFINITY, &stop)) {
        const size_t count = search_plan_round(job);
        if (count == 0) {
            break;
        }
        run_round(world, count);
    }
    if (stop.cause != CAUSE_NONE) {
        world_add_failure(world, &job->failures, &job->failure_count, NULL, -1, stop.cause, stop.text);
    }
    const SearchState state = search_assess(job);
    for (size_t i = 0; i < job->node_count; i++) {
        const NodeStanding *const node = &state.nodes[i];
        const bool had_no_partner = node->state == NODE_UNDECIDED && node->tries_paired == 0;
        job->nodes[i].left_out = stop.cause != CAUSE_NONE || (node->state != NODE_CLEARED && !had_no_partner);
    }
    free(state.nodes);
}
