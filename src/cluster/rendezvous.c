/* How the tasks of a job meet. Task 0 listens until all have come, and admits only those with the job's
 * token. */
#include "cluster/world.h"

#include "os/system.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Connections that may be waiting to speak, beyond one for each task. The oldest gives way. */
#define SPARE_CALLERS 64
#define RETRY_SECONDS 0.02
/* Thousands of tasks must not flood a host whose task 0 is late. */
#define RETRY_MAX_SECONDS 0.5
/* For each of several ports, since another program there may never answer. */
#define PORT_SECONDS 3.0

static double meeting_deadline(const World *world) {
    return fmin(os_now() + world->timeout, world->limits.deadline);
}

/* A name may resolve to a loopback address on its own host, so only a numeric address is bound as given. */
static Socket *listen_on(const JobLaunch *launch, uint16_t port, double deadline, Error *error) {
    const char *const host = launch->address.host;
    if (strcmp(host, "localhost") == 0 || (os_ip_version(host) != IP_NONE && address_is_loopback(host))) {
        return os_listen(host, port, deadline, error);
    }
    Socket *listener = os_ip_version(host) != IP_NONE ? os_listen(host, port, deadline, error) : NULL;
    listener = listener != NULL ? listener : os_listen("::", port, deadline, error);
    return listener != NULL ? listener : os_listen("0.0.0.0", port, deadline, error);
}

/* Takes as long wherever the two differ. */
static bool same_token(const char *given, const char *own) {
    const size_t length = strlen(own);
    const char *const compared = strlen(given) == length ? given : own;
    uint8_t difference = compared != given;
    for (size_t i = 0; i < length; i++) {
        difference |= (uint8_t)(compared[i] ^ own[i]);
    }
    return difference == 0;
}

/* Returns NULL to admit the caller, and otherwise why not. */
static const char *objection(World *world, const TaskIdentity *caller) {
    const TaskIdentity *const own = &world->tasks->identity;
    if (!same_token(caller->token, own->token)) {
        world->refused++;
        return "it belongs to another job, or has another BUSMETER_TOKEN";
    }
    return strcmp(caller->version, own->version) != 0 ? "it is another version of busmeter"
           : caller->tasks != own->tasks              ? "its job has another number of tasks"
           : caller->task == 0 || world->tasks[caller->task].channel.socket != NULL
               ? "a task of that number has joined already"
               : NULL;
}

static void admit(World *world, TaskChannel *channel, TaskIdentity *caller) {
    JobTask *const task = &world->tasks[caller->task];
    const TaskIdentity old = task->identity;
    task->identity = *caller;
    *caller = old;
    task->channel = *channel;
    *channel = (TaskChannel){0};
    task->has_joined = task->channel.is_admitted = true;
    /* It may have given up on an earlier connection. */
    task->loss = CAUSE_NONE;
    text_free(task->loss_reason);
    task->loss_reason = no_text;
    channel_say(&task->channel, PACKET_WELCOME, 0, world->tasks->identity.host, world->timeout);
}

/* Closes the channel unless more is to come. Bytes that are no `join` get no answer. */
static void hear_caller(World *world, TaskChannel *channel) {
    Packet packet = packet_new(PACKET_KIND_COUNT);
    const PacketState state = channel_read(channel) ? channel_take(channel, &packet) : PACKET_DAMAGED;
    if (state == PACKET_WHOLE && packet.kind == PACKET_JOIN) {
        const char *const reason = objection(world, &packet.identity);
        if (reason == NULL) {
            admit(world, channel, &packet.identity);
        } else {
            channel_say(channel, PACKET_END, EXIT_USAGE, reason, SOCKET_TICK_SECONDS);
        }
    }
    if (state != PACKET_PARTIAL) {
        channel_close(channel);
    }
    record_free(&packet_fields, &packet);
}

bool world_is_whole(const World *world) {
    bool is_whole = true;
    FOR_EACH(task, world->tasks, world->task_count) {
        is_whole = is_whole && task->has_joined;
    }
    return is_whole;
}

static void accept_callers(Socket *listener, TaskChannel *callers, size_t count) {
    bool is_ready = true;
    for (size_t accepted = 0; is_ready && accepted < SPARE_CALLERS; accepted++) {
        Socket *const socket = os_accept(listener);
        TaskChannel *place = callers;
        FOR_EACH(caller, callers, socket != NULL ? count : 0) {
            place = caller->spoke < place->spoke ? caller : place;
        }
        if (socket != NULL) {
            channel_close(place);
            *place = channel_open(socket);
        }
        os_wait_for_sockets(&listener, socket != NULL, 0, &is_ready);
        is_ready = is_ready && socket != NULL;
    }
}

static bool gather(World *world, Error *error) {
    const JobLaunch *const launch = &world->launch;
    const double deadline = meeting_deadline(world);
    Socket *listener = NULL;
    os_allow_many_sockets();
    for (size_t i = 0; i < launch->port_count && listener == NULL; i++) {
        listener = listen_on(launch, launch->ports[i], deadline, error);
    }
    if (listener == NULL) {
        return FAIL(error, CAUSE_INVALID, "cannot listen at %s: %s; choose another port with --rendezvous",
                    address_text(launch->address.host, launch->ports[0]).text, error->text);
    }
    const size_t count = world->task_count + SPARE_CALLERS;
    TaskChannel *const callers = allocate(count, sizeof *callers);
    Socket **const sockets = allocate(count + 1, sizeof(Socket *));
    bool *const is_ready = allocate(count + 1, sizeof *is_ready);
    sockets[count] = listener;
    while (!world_is_whole(world) && os_now() < deadline && !os_interrupted()) {
        for (size_t i = 0; i < count; i++) {
            sockets[i] = callers[i].socket;
        }
        os_wait_for_sockets(sockets, count + 1, SOCKET_TICK_SECONDS, is_ready);
        for (size_t i = 0; i < count; i++) {
            if (is_ready[i]) {
                hear_caller(world, &callers[i]);
            }
        }
        if (is_ready[count]) {
            accept_callers(listener, callers, count);
        }
        world_listen(world, 0);
    }
    os_close_socket(listener);
    FOR_EACH(caller, callers, count) {
        channel_close(caller);
    }
    free(is_ready);
    free(sockets);
    free(callers);
    return true;
}

/* Fails with CAUSE_INVALID if a task 0 is there and refuses. */
static bool call(World *world, uint16_t port, double deadline, Error *error) {
    JobTask *const leader = world->tasks;
    TaskChannel *const channel = &leader->channel;
    *channel = channel_open(os_connect(world->launch.address.host, port, deadline, error));
    if (channel->socket == NULL) {
        return false;
    }
    Packet packet = packet_new(PACKET_JOIN);
    packet.identity = world_identity(world);
    channel_send(channel, &packet, world->timeout);
    PacketState state = PACKET_PARTIAL;
    while (state == PACKET_PARTIAL && os_now() < deadline && !os_interrupted() && channel_read(channel)) {
        record_free(&packet_fields, &packet);
        state = channel_take(channel, &packet);
    }
    if (state == PACKET_WHOLE && packet.kind == PACKET_WELCOME) {
        leader->has_joined = channel->is_admitted = true;
        text_assign(&leader->identity.host, "%s", packet.text);
    } else {
        const bool is_refused = state == PACKET_WHOLE && packet.kind == PACKET_END;
        error_set(error, is_refused ? CAUSE_INVALID : CAUSE_UNSUPPORTED, "%s%s",
                  is_refused ? "the task 0 there refused this task: "
                             : "what listens there is not this job's task 0",
                  is_refused ? packet.text : "");
        channel_close(channel);
    }
    record_free(&packet_fields, &packet);
    return leader->has_joined;
}

static bool join(World *world, Error *error) {
    const JobLaunch *const launch = &world->launch;
    const bool has_choice = launch->port_count > 1;
    const double deadline = meeting_deadline(world);
    const double port_seconds = has_choice ? fmin(PORT_SECONDS, world->timeout / PORT_CHOICES) : INFINITY;
    Error first = {0};
    for (uint32_t tries = 1;
         os_now() < deadline && !os_interrupted() && (has_choice || first.cause != CAUSE_INVALID); tries++) {
        for (size_t i = 0; i < launch->port_count; i++) {
            if (call(world, launch->ports[i], fmin(deadline, os_now() + port_seconds), error)) {
                return true;
            }
            first =
                error->cause == CAUSE_INVALID || (i == 0 && first.cause != CAUSE_INVALID) ? *error : first;
        }
        os_sleep(fmin(RETRY_SECONDS * tries, RETRY_MAX_SECONDS));
    }
    const AddressText address = address_text(launch->address.host, launch->ports[0]);
    return os_interrupted() ? FAIL(error, CAUSE_STOPPED, "the run was interrupted")
           : first.cause == CAUSE_INVALID
               ? FAIL(error, CAUSE_INVALID, "task %u cannot join at %s: %s", launch->task, address.text,
                      first.text)
               : FAIL(error, CAUSE_HUNG,
                      "rank 0 is missing: task %u of %u, by %s, did not find it at %s within %s: %s",
                      launch->task, launch->tasks, launch->name, address.text,
                      format_time(world->timeout).text, first.text);
}

bool world_meet(World *world, Error *error) {
    return world->launch.tasks == 1 || (world_leads(world) ? gather : join)(world, error);
}
