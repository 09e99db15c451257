#include "cluster/group.h"

#include "backend/cuda/nccl.h"
#include "os/system.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What NCCL may need for itself on each GPU, or a quarter of a small one. */
#define NCCL_RESERVE_BYTES GIB
/* Up to here an operation's time is its latency. */
#define LATENCY_BYTES (64 * KIB)
/* No size is run unless one at least this share of it has told how long it will take. */
#define LARGEST_JUMP 16
/* A step may take this many times its expected time, beyond the time-out. */
#define SLACK 2
/* As many as nccl-tests queues at once, so that small sizes give its figures. */
#define MOST_REPEATS 20
/* A sample this long hides the ranks' differences in starting. */
#define SAMPLE_SECONDS 0.01
/* And it must last this many latencies, since ranks end up to half of one apart. */
#define SAMPLE_LATENCIES 10
/* The fewest whose median ignores an outlier. Quicker sizes get enough for an interval. */
#define FEWEST_SAMPLES 3
/* An operation this long is its own warm-up. */
#define LONG_SECONDS 0.05

void group_add(RankGroup *group, JobTask *task) {
    if (task->gpu_count > 0) {
        group->hosts += group->task_count == 0 || group->tasks[group->task_count - 1]->node != task->node;
        group->ranks += (uint32_t)task->gpu_count;
        *APPEND(group->tasks, group->task_count) = task;
    }
}

void group_free(RankGroup *group) {
    CLEAR_RECORDS(group->failures, group->failure_count, job_failure_fields);
    free(group->tasks);
}

void group_release(World *world, const RankGroup *group) {
    const Packet release = packet_new(PACKET_RUN);
    FOR_EACH(task, group->tasks, group->task_count) {
        world_send(world, *task, &release);
    }
}

void group_report_failures(const World *world, const RankGroup *group) {
    CollectiveJob *const job = &world->report->job;
    FOR_EACH(failure, group->failures, group->failure_count) {
        record_merge(&job_failure_fields,
                     APPEND_RECORD(job->failures, job->failure_count, job_failure_fields), failure);
    }
}

typedef enum { STEP_SOUND, STEP_HAS_BYSTANDER, STEP_FAILED } StepState;

static StepState state_of(const RankGroup *group) {
    StepState state = STEP_SOUND;
    FOR_EACH(task, group->tasks, group->task_count) {
        state = (*task)->loss != CAUSE_NONE ? STEP_FAILED : state;
        FOR_EACH(reply, (*task)->reply.replies, (*task)->reply.reply_count) {
            if (reply->cause != CAUSE_NONE || reply->is_unfinished) {
                state = reply->may_be_bystander ? MAX(state, STEP_HAS_BYSTANDER) : STEP_FAILED;
            }
        }
    }
    return state;
}

static void begin_step(World *world, const RankGroup *group) {
    Packet run = packet_new(PACKET_RUN);
    run.step = group->step;
    run.step.ranks = group->ranks;
    FOR_EACH(each, group->tasks, group->task_count) {
        JobTask *const task = *each;
        run.gpus = task->gpus;
        run.gpu_count = task->gpu_count;
        task->is_busy = task->loss == CAUSE_NONE;
        world_send(world, task, &run);
        run.step.rank += (uint32_t)task->gpu_count;
    }
    /* Only now, since the step's id lies in the last reply. */
    FOR_EACH(task, group->tasks, group->task_count) {
        CLEAR_RECORDS((*task)->reply.replies, (*task)->reply.reply_count, rank_reply_fields);
    }
}

typedef struct {
    bool is_cancelled;
    double cause_due; /* 0 until a rank has failed */
} StepWatch;

/* Cancels the group's step at its first failure. Returns whether any of its tasks has yet to answer. */
static bool is_running(World *world, const RankGroup *group, bool is_stopping, StepWatch *watch) {
    const StepState state = state_of(group);
    if (state == STEP_HAS_BYSTANDER && watch->cause_due == 0) {
        watch->cause_due = os_now() + seconds_for_cause(&group->step);
    }
    const bool cancels =
        !watch->is_cancelled &&
        (is_stopping || state == STEP_FAILED || (state == STEP_HAS_BYSTANDER && os_now() > watch->cause_due));
    bool any = false;
    watch->is_cancelled |= cancels;
    FOR_EACH(task, group->tasks, group->task_count) {
        if (cancels && (*task)->is_busy) {
            const Packet cancel = packet_new(PACKET_CANCEL);
            world_send(world, *task, &cancel);
        }
        any = any || (*task)->is_busy;
    }
    return any;
}

static void note_choices(JobNode *node, const RankReply *reply) {
    for (NcclChoice choice = 0; choice < NCCL_CHOICE_COUNT; choice++) {
        if ((reply->choices & BIT(choice)) != 0 && !node_chose(node, choice)) {
            *APPEND(node->choices, node->choice_count) = choice;
        }
    }
    if (node->setting_count == 0) {
        FOR_EACH(setting, reply->settings, reply->setting_count) {
            *APPEND(node->settings, node->setting_count) = text_copy(*setting);
        }
    }
    if (reply->version > 0) {
        node->is_log_unread |= reply->is_log_unread;
        text_assign(&node->nccl_version, "%s", nccl_version_name(reply->version).text);
        text_assign(&node->nccl_library, "%s", reply->library);
    }
}

/* Runs the step of each sound group to its end. */
static void run_step(World *world, RankGroup *groups, size_t count) {
    StepWatch *const watches = allocate(count, sizeof *watches);
    Error stop = {0};
    FOR_EACH(group, groups, count) {
        if (group_is_sound(group)) {
            begin_step(world, group);
        }
    }
    for (bool any = true; any;) {
        const bool is_stopping =
            stop.cause != CAUSE_NONE || !pool_may_continue(world->local.pool, INFINITY, &stop);
        any = false;
        for (size_t i = 0; i < count; i++) {
            any |= group_is_sound(&groups[i]) && is_running(world, &groups[i], is_stopping, &watches[i]);
        }
        world_listen(world, any ? WORLD_TICK_SECONDS : 0);
    }
    FOR_EACH(group, groups, count) {
        FOR_EACH(task, group->tasks, group->task_count) {
            FOR_EACH(reply, (*task)->reply.replies, (*task)->reply.reply_count) {
                world->nccl_version = reply->version > 0 ? reply->version : world->nccl_version;
                note_choices(&world->report->job.nodes[(*task)->node], reply);
            }
        }
        if (group_is_sound(group) && (stop.cause != CAUSE_NONE || state_of(group) != STEP_SOUND)) {
            group_blame_failure(world, group, &stop);
        }
    }
    free(watches);
}

static RankStep step_of(RankAction action, double allowed_seconds) {
    return (RankStep){
        .action = action, .allowed_seconds = allowed_seconds, .library = no_text, .id = no_text};
}

static void size_buffers(const World *world, RankGroup *group, uint64_t wanted_bytes, uint64_t least_bytes) {
    group->buffer_bytes = wanted_bytes;
    FOR_EACH(each, group->tasks, group->task_count) {
        const JobTask *const task = *each;
        for (size_t i = 0; i < task->reply.reply_count && group_is_sound(group); i++) {
            const uint64_t free_bytes = task->reply.replies[i].free_bytes;
            const uint64_t room = (free_bytes - MIN(NCCL_RESERVE_BYTES, free_bytes / 4)) / 2;
            group->buffer_bytes = MIN(group->buffer_bytes, room);
            world->report->job.nodes[task->node].lacks_room |= room < wanted_bytes;
            if (room < least_bytes) {
                world_add_failure(world, &group->failures, &group->failure_count, task, (int32_t)i,
                                  CAUSE_NO_ROOM,
                                  label("%s is free, too little for two buffers of %s and NCCL's own",
                                        format_size(free_bytes).text, format_size(least_bytes).text)
                                      .text);
            }
        }
    }
}

void groups_connect(World *world, RankGroup *groups, size_t count, uint64_t wanted_bytes,
                    uint64_t least_bytes, bool prefers_ring) {
    world->local.pool->activity = label("starting NCCL");
    FOR_EACH(group, groups, count) {
        group->step = step_of(RANK_PREPARE, world->start_timeout);
    }
    run_step(world, groups, count);
    FOR_EACH(group, groups, count) {
        size_buffers(world, group, MAX(wanted_bytes, LATENCY_BYTES * LARGEST_JUMP),
                     MAX(least_bytes, LATENCY_BYTES));
        group->step = step_of(RANK_CONNECT, world->start_timeout);
        group->step.buffer_bytes = group->buffer_bytes;
        group->step.prefers_ring = prefers_ring && group->hosts > 1;
        group->step.id = group_is_sound(group) ? group->tasks[0]->reply.replies[0].id : no_text;
    }
    run_step(world, groups, count);
    FOR_EACH(group, groups, count) {
        group->step.id = no_text;
    }
}

double group_seconds(const RankGroup *group) {
    double means[RANK_SAMPLES_MAX];
    for (size_t i = 0; i < group->step.samples; i++) {
        means[i] = group->times[i].mean;
    }
    return summarise(means, group->step.samples).median;
}

/* The size of the group's latest operation if that was the same collective, and otherwise 0. */
static uint64_t known_bytes(const RankGroup *group, const CollectiveOperation *operation) {
    return group->step.action == RANK_MEASURE && group->step.operation.collective == operation->collective
               ? MAX(operation_bytes(&group->step.operation, group->ranks), LATENCY_BYTES)
               : 0;
}

/* `expected` is 0 if nothing is known. Where latency is so long that it sets a sample's length, as between
 * processes that share a GPU, one sample must do. */
static Effort choose_effort(const RankGroup *group, uint64_t bytes, double expected) {
    const double for_latency = SAMPLE_LATENCIES * group->latency;
    const double wanted = expected > 0 ? round(fmax(SAMPLE_SECONDS, for_latency) / expected) : MOST_REPEATS;
    const uint32_t repeats = rank_slots(group->buffer_bytes, bytes, (uint32_t)CLAMP(wanted, 1, MOST_REPEATS));
    const uint32_t samples = for_latency > SAMPLE_SECONDS && repeats > 1 ? 1
                             : expected * repeats < SAMPLE_SECONDS / 2   ? INTERVAL_MIN_SAMPLES
                                                                         : FEWEST_SAMPLES;
    return (Effort){samples == 1 || expected < LONG_SECONDS, samples, repeats, false};
}

static void plan_measuring(const World *world, RankGroup *group, CollectiveOperation operation,
                           uint64_t bytes, Effort effort) {
    operation.count = operation_count_for(&operation, bytes, group->ranks);
    operation.count =
        effort.samples == 0 || effort.is_preliminary ? MAX(operation.count, 1) : operation.count;
    const uint64_t known = known_bytes(group, &operation);
    const double expected = known > 0 ? group_seconds(group) * fmax(1, (double)bytes / (double)known) : 0;
    if (known == 0 || known == LATENCY_BYTES) {
        group->latency = expected > 0 ? group_seconds(group) : 0;
    }
    effort = effort.samples == 0 ? choose_effort(group, bytes, expected) : effort;
    const uint32_t seed = next_hash(group->step.seed + 1);
    /* NCCL connects the ranks when a collective first runs. */
    group->step = step_of(RANK_MEASURE, (known > 0 ? world->timeout : world->start_timeout) +
                                            SLACK * expected * MAX(effort.repeats, effort.warm_ups));
    group->step.operation = operation;
    group->step.warm_ups = effort.warm_ups;
    group->step.samples = effort.samples;
    group->step.repeats = effort.repeats;
    group->step.seed = seed;
}

static void gather_times(const World *world, RankGroup *group) {
    group->wrong = 0;
    group->verified = true;
    FOR_EACH(times, group->times, group->step.samples) {
        *times = (RankTimes){NAN, 0, INFINITY, 0};
    }
    FOR_EACH(task, group->tasks, group->task_count) {
        FOR_EACH(reply, (*task)->reply.replies, (*task)->reply.reply_count) {
            if (reply->sample_count != group->step.samples) {
                world_add_failure(world, &group->failures, &group->failure_count, *task, -1, CAUSE_FAILED,
                                  "its reply is damaged");
                return;
            }
            group->wrong += reply->wrong;
            group->verified &= reply->verified;
            for (size_t i = 0; i < reply->sample_count; i++) {
                RankTimes *const times = &group->times[i];
                const double seconds = reply->seconds[i];
                *times = (RankTimes){isnan(times->first) ? seconds : times->first,
                                     times->mean + seconds / group->ranks, fmin(times->least, seconds),
                                     fmax(times->most, seconds)};
            }
        }
    }
}

static void measure_once(World *world, RankGroup *groups, size_t count, CollectiveOperation operation,
                         uint64_t bytes, Effort effort) {
    world->local.pool->activity =
        label("%s of %s", collective_names[operation.collective], format_size(bytes).text);
    FOR_EACH(group, groups, count) {
        if (group_is_sound(group)) {
            plan_measuring(world, group, operation, bytes, effort);
        }
    }
    run_step(world, groups, count);
    FOR_EACH(group, groups, count) {
        if (group_is_sound(group)) {
            gather_times(world, group);
        }
    }
}

void groups_measure(World *world, RankGroup *groups, size_t count, CollectiveOperation operation,
                    uint64_t bytes, Effort effort) {
    uint64_t known = UINT64_MAX / LARGEST_JUMP;
    FOR_EACH(group, groups, count) {
        known = group_is_sound(group) ? MIN(known, known_bytes(group, &operation)) : known;
    }
    const bool needs_first = known == 0 && (effort.samples == 0 || bytes > LATENCY_BYTES);
    for (uint64_t next = needs_first ? 0 : MAX(known, LATENCY_BYTES) * LARGEST_JUMP;
         next < bytes || next == 0; next = MAX(next, LATENCY_BYTES) * LARGEST_JUMP) {
        measure_once(world, groups, count, operation, next, (Effort){1, 1, 1, true});
        FOR_EACH(group, groups, count) {
            if (group_is_sound(group) && group->wrong > 0) {
                group_blame_wrong_data(world, group);
            }
        }
    }
    measure_once(world, groups, count, operation, bytes, effort);
}
