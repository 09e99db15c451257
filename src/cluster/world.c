/* The exchange of packets between task 0 and the others. */
#include "cluster/world.h"

#include "os/system.h"
#include "util/units.h"
#include "version.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Often enough that a short time-out spans several, and rare enough for thousands of tasks. */
#define HEARTBEATS_PER_TIMEOUT 8
#define HEARTBEAT_MAX_SECONDS 1.0
/* Workers and sockets cannot be waited for together, so a task with both takes turns this long. */
#define TURN_SECONDS 0.002
/* NCCL aborts its kernels within half of this. */
#define ABORT_SECONDS 1.5
/* A session gives a driver this many time-outs to start, where a job allows one. */
#define SESSION_START_FACTOR 3
/* srun may end a job at its first failing task, and then drops the output that it has not yet forwarded. */
#define FORWARDING_SECONDS 0.5

static void init_task(JobTask *task) {
    record_init(&task_identity_fields, &task->identity);
    record_init(&task_offer_fields, &task->offer);
    task->reply = packet_new(PACKET_REPLY);
    task->loss_reason = no_text;
    task->node = NO_JOB_NODE;
}

TaskIdentity world_identity(const World *world) {
    const JobLaunch *const launch = &world->launch;
    const char *const host_id = getenv("NCCL_HOSTID");
    return (TaskIdentity){.token = text_copy(launch->token.text),
                          .version = text_copy(BUSMETER_VERSION),
                          .task = launch->task,
                          .tasks = launch->tasks,
                          .host = text_copy(os_host_name().text),
                          .host_id = text_copy(excerpt(host_id != NULL ? host_id : "").text),
                          .node_index = launch->node_index,
                          .local_task = launch->local_task,
                          .local_tasks = launch->local_tasks,
                          .process = os_process_id()};
}

void world_init(World *world, JobLaunch launch, Report *report, RunLimits limits, const char *library) {
    const char *const named = getenv("BUSMETER_NCCL");
    *world = (World){.launch = launch,
                     .report = report,
                     .timeout = limits.step_seconds,
                     .start_timeout = limits.step_seconds,
                     .limits = limits,
                     .task_count = launch.task == 0 ? launch.tasks : 1,
                     .local.library = library != NULL ? library
                                      : named != NULL ? named
                                                      : ""};
    record_init(&task_offer_fields, &world->offer);
    world->tasks = allocate(world->task_count, sizeof *world->tasks);
    FOR_EACH(task, world->tasks, world->task_count) {
        init_task(task);
    }
    if (world_leads(world)) {
        world->tasks->identity = world_identity(world);
        world->tasks->has_joined = true;
    }
}

void world_lose(JobTask *task, Cause cause, const char *format, ...) {
    if (task->loss == CAUSE_NONE) {
        task->loss = cause;
        WITH_ARGUMENTS(format, task->loss_reason = text_vformat(format, arguments));
    }
    task->is_busy = false;
    channel_close(&task->channel);
}

static void take_reply(JobTask *task, Packet *reply) {
    if (task->is_busy && reply->reply_count == task->gpu_count) {
        const Packet old = task->reply;
        task->reply = *reply;
        *reply = old;
        task->is_busy = false;
    } else {
        world_lose(task, CAUSE_FAILED, "its task answered out of turn");
    }
}

static void answer(World *world) {
    Packet reply = local_ranks_finish(&world->local);
    if (world_leads(world)) {
        take_reply(world->tasks, &reply);
    } else {
        channel_send(&world->tasks->channel, &reply, world->timeout);
    }
    record_free(&packet_fields, &reply);
}

static void release_ranks(World *world) {
    local_ranks_release(&world->local, fmin(ABORT_SECONDS, world->timeout / 4));
}

/* A `cancel` may cross the reply, and then finds nothing running. */
static void obey(World *world, const Packet *packet) {
    if (packet->kind == PACKET_CANCEL && world->local.is_running) {
        answer(world);
    } else if (packet->kind == PACKET_RUN && packet->gpu_count == 0) {
        release_ranks(world);
    } else if (packet->kind == PACKET_RUN && world->local.pool != NULL && !world->local.is_running) {
        local_ranks_begin(&world->local, packet);
    }
}

void world_send(World *world, JobTask *task, const Packet *packet) {
    if (task == world->tasks) {
        obey(world, packet);
    } else {
        channel_send(&task->channel, packet, world->timeout);
    }
}

static void handle(World *world, JobTask *from, Packet *packet) {
    if (packet->kind == PACKET_END) {
        world->has_ended = !world_leads(world);
        world->exit_code = packet->exit_code;
        world_lose(from, CAUSE_STOPPED, "%s", packet->text);
    } else if (!world_leads(world)) {
        obey(world, packet);
    } else if (packet->kind == PACKET_REPLY) {
        take_reply(from, packet);
    } else if (packet->kind == PACKET_OFFER && !from->has_offered) {
        const TaskOffer blank = from->offer;
        from->offer = packet->offer;
        packet->offer = blank;
        from->has_offered = true;
    }
}

static void hear(World *world, JobTask *task, bool is_ready) {
    const bool is_open = !is_ready || channel_read(&task->channel);
    for (PacketState state = PACKET_WHOLE; state == PACKET_WHOLE && task->channel.inbox_bytes > 0;) {
        Packet packet;
        state = channel_take(&task->channel, &packet);
        if (state == PACKET_WHOLE) {
            handle(world, task, &packet);
        } else if (state == PACKET_DAMAGED) {
            world_lose(task, CAUSE_FAILED, "its task sent a damaged packet");
        }
        record_free(&packet_fields, &packet);
    }
    if (!is_open) {
        world_lose(task, CAUSE_CRASHED, "its task died, or its connection broke");
    } else if (task->channel.socket != NULL && os_now() - task->channel.heard > world->timeout) {
        world_lose(task, CAUSE_HUNG, "its task was silent for %s", format_time(world->timeout).text);
    }
}

static void listen_to_tasks(World *world, double seconds) {
    Socket **const sockets = allocate(world->task_count, sizeof(Socket *));
    bool *const is_ready = allocate(world->task_count, sizeof *is_ready);
    const double stale = os_now() - fmin(HEARTBEAT_MAX_SECONDS, world->timeout / HEARTBEATS_PER_TIMEOUT);
    for (size_t i = 0; i < world->task_count; i++) {
        TaskChannel *const channel = &world->tasks[i].channel;
        sockets[i] = channel->socket;
        if (sockets[i] != NULL && channel->spoke < stale) {
            channel_say(channel, PACKET_ALIVE, 0, "", world->timeout);
        }
    }
    os_wait_for_sockets(sockets, world->task_count, seconds, is_ready);
    for (size_t i = 0; i < world->task_count; i++) {
        if (sockets[i] != NULL) {
            hear(world, &world->tasks[i], is_ready[i]);
        }
    }
    free(is_ready);
    free(sockets);
}

void world_listen(World *world, double seconds) {
    const bool is_alone = world->launch.tasks == 1;
    const bool was_running = world->local.is_running;
    if (was_running && local_ranks_poll(&world->local, is_alone ? seconds : fmin(seconds, TURN_SECONDS))) {
        answer(world);
    }
    if (!is_alone) {
        listen_to_tasks(world, was_running ? 0 : seconds);
    }
}

static bool keep_in_touch(void *context, double done, const char *activity) {
    World *const world = context;
    if (world->local.pool == NULL) {
        world_listen(world, 0);
    }
    return (world_leads(world) || world->tasks->loss == CAUSE_NONE) &&
           (world->limits.tick == NULL || world->limits.tick(world->limits.context, done, activity));
}

RunLimits world_limits(World *world) {
    return (RunLimits){.step_seconds = world->timeout / SESSION_START_FACTOR,
                       .deadline = world->limits.deadline,
                       .log = world->limits.log,
                       .tick = keep_in_touch,
                       .context = world};
}

bool world_follow(World *world, Error *error) {
    JobTask *const leader = world->tasks;
    while (leader->loss == CAUSE_NONE) {
        if (!pool_may_continue(world->local.pool, INFINITY, error)) {
            channel_say(&leader->channel, PACKET_END, EXIT_INCONCLUSIVE, error->text, world->timeout);
            return false;
        }
        world_listen(world, WORLD_TICK_SECONDS);
    }
    if (world->has_ended) {
        error_set(error, CAUSE_NONE, "%s", leader->loss_reason);
    } else {
        error_set(error, leader->loss, "rank 0 on %s was lost: %s", leader->identity.host,
                  leader->loss_reason);
    }
    return world->has_ended;
}

void world_end(World *world, uint32_t exit_code, const char *text) {
    if (exit_code != 0 && world->task_count > 1 && strcmp(world->launch.name, "srun") == 0) {
        os_sleep(FORWARDING_SECONDS);
    }
    FOR_EACH(task, world->tasks, world->task_count) {
        channel_say(&task->channel, PACKET_END, exit_code, text, world->timeout);
    }
}

void world_free(World *world) {
    release_ranks(world);
    FOR_EACH(task, world->tasks, world->task_count) {
        channel_close(&task->channel);
        record_free(&task_identity_fields, &task->identity);
        record_free(&task_offer_fields, &task->offer);
        record_free(&packet_fields, &task->reply);
        text_free(task->loss_reason);
        free(task->gpus);
    }
    free(world->tasks);
    record_free(&task_offer_fields, &world->offer);
    text_list_free(&world->launch.hosts);
}
