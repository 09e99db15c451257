/* A job of one or more tasks that run collectives together. Task 0 decides every step and holds the report;
 * the others follow over TCP. Ranks are workers, so no task ever calls NCCL or waits without a limit.
 *
 * Every task calls world_meet, opens its session with world_limits, and calls world_offer. Then task 0 calls
 * world_assign, runs groups (group.h) and calls world_end, while the others call world_follow. */
#pragma once

#include "cluster/channel.h"
#include "cluster/launcher.h"
#include "cluster/local_ranks.h"
#include "runner/session.h"

/* NCCL takes 5 to 15 s to start on one node of eight GPUs, and longer on a cluster. */
#define COLLECTIVE_TIMEOUT_SECONDS 60
/* A waiting task looks up this often, so that it answers an interrupt or a deadline with no visible delay. */
#define WORLD_TICK_SECONDS 0.05

typedef struct {
    TaskIdentity identity;
    TaskOffer offer;
    TaskChannel channel;
    bool has_joined, has_offered;
    Cause loss; /* why it is out of the job */
    const char *loss_reason;
    int32_t node;   /* its place in the report's job */
    uint32_t *gpus; /* that it uses, as places in its offer */
    size_t gpu_count;
    uint32_t first_rank; /* in the whole job */
    bool is_busy;        /* it owes a reply */
    Packet reply;        /* the latest */
} JobTask;

typedef struct {
    JobLaunch launch;
    Report *report;
    double timeout;       /* for a task to come, to be heard from, and to make progress */
    double start_timeout; /* for a step in which NCCL connects its ranks */
    RunLimits limits;     /* the caller's */
    JobTask *tasks;       /* all of them in task 0; in any other, only task 0 */
    size_t task_count;
    TaskOffer offer; /* this task's */
    LocalRanks local;
    uint32_t nccl_version; /* of the rank that last said */
    uint32_t refused;      /* connections with another job's token */
    bool has_ended;        /* in a follower: task 0 has said so */
    uint32_t exit_code;    /* that it gave */
} World;

static inline bool world_leads(const World *world) {
    return world->launch.task == 0;
}

/* Takes over the launch. `limits.step_seconds` is the time-out. `library` must outlast the world. */
void world_init(World *world, JobLaunch launch, Report *report, RunLimits limits, const char *library);

/* rendezvous.c. Task 0 waits for the others, and fails only if it cannot listen; any other fails if task 0
 * does not admit it. */
bool world_meet(World *world, Error *error);
bool world_is_whole(const World *world);

/* For the session, so that this task stays in touch while its drivers start. */
RunLimits world_limits(World *world);

/* offer.c. `offer` comes from offer_gpus, and the world takes it over. */
TaskOffer offer_gpus(const Report *report, const Endpoint *gpus, size_t count);
void world_offer(World *world, const Session *session, TaskOffer offer);

/* nodes.c. Waits for the offers, shares each node's GPUs among its tasks, and lists the nodes in the report's
 * job, with a failure for each that is missing or has no GPU. */
void world_assign(World *world);
/* Adds a failure to a list. `task` and `gpu`, a place among the task's, may be NULL and -1. */
JobFailure *world_add_failure(const World *world, JobFailure **failures, size_t *count, const JobTask *task,
                              int32_t gpu, Cause cause, const char *reason);

/* Runs what task 0 asks, until the job ends. Returns false if task 0 was lost or this task was interrupted;
 * otherwise `error` has task 0's last words, and `exit_code` is set. */
bool world_follow(World *world, Error *error);

/* In task 0: tells the others the exit code. Launchers end a job when any task fails, so the report must
 * have been written and flushed by now. Under srun, a failing job first waits for it to be forwarded. */
void world_end(World *world, uint32_t exit_code, const char *text);
/* Ends this task's ranks and connections. Call it before the session closes. */
void world_free(World *world);

/* For the other files here. Handles what has arrived within `seconds` from workers and tasks. */
void world_listen(World *world, double seconds);
/* Gives a task a `run` or a `cancel`. */
void world_send(World *world, JobTask *task, const Packet *packet);
void world_lose(JobTask *task, Cause cause, const char *format, ...) PRINTF_LIKE(3);
/* What this task says of itself. The caller frees it. */
TaskIdentity world_identity(const World *world);
