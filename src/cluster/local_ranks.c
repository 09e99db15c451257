#include "cluster/local_ranks.h"

#include "os/system.h"
#include "util/units.h"

#include <math.h>

/* Several times what a driver takes to clean up after a process. */
#define CAUSE_SECONDS 4.0

double seconds_for_cause(const RankStep *step) {
    return fmin(CAUSE_SECONDS, step->allowed_seconds / 2);
}

static void fail_rank(LocalRanks *local, size_t i, const Error *error) {
    local->is_done[i] = true;
    local->replies[i].cause = error->cause;
    text_assign(&local->replies[i].reason, "%s", error->text);
}

void local_ranks_begin(LocalRanks *local, const Packet *run) {
    record_merge(&rank_step_fields, record_init(&rank_step_fields, &local->step), &run->step);
    text_assign(&local->step.library, "%s", local->library);
    local->is_running = true;
    local->count = run->gpu_count;
    local->replies = allocate(local->count, sizeof *local->replies);
    local->progressed = os_now();
    local->cause_due = INFINITY;
    for (size_t i = 0; i < local->count; i++) {
        WorkerHandle *const worker = local->workers[i] = pool_worker(local->pool, API_CUDA, (uint32_t)i);
        record_init(&rank_reply_fields, &local->replies[i]);
        local->is_asked[i] = local->is_done[i] = false;
        worker->error.cause = CAUSE_NONE;
        worker->progress = 0;
        if (run->gpus[i] >= local->offer->gpu_count) {
            fail_rank(local, i, &(Error){CAUSE_FAILED, 0, "it was asked for a GPU that it had not offered"});
            continue;
        }
        local->gpus[i] = local->offer->gpus[run->gpus[i]].ordinal;
        if (worker->child == NULL && !pool_launch(local->pool, worker)) {
            fail_rank(local, i, &worker->error);
        }
    }
}

static void ask(LocalRanks *local, size_t i) {
    RankStep step = local->step;
    step.rank += (uint32_t)i;
    Message request = message_new(MESSAGE_RUN, NULL, NULL);
    request.benchmark = text_copy(collective_benchmark.name);
    request.gpu = local->gpus[i];
    request.params = record_to_json(&rank_step_fields, &step, WRITE_MESSAGE);
    local->is_asked[i] = local->workers[i]->is_busy = true;
    local->workers[i]->silent_seconds = 0;
    worker_send(local->workers[i], &request);
}

/* Moves on a rank whose worker owes nothing: one that has started is asked, and one that was asked is read.
 */
static void advance(LocalRanks *local, size_t i) {
    WorkerHandle *const worker = local->workers[i];
    if (worker->error.cause == CAUSE_NONE && local->is_asked[i]) {
        local->is_done[i] =
            record_read_message(&rank_reply_fields, &local->replies[i], worker->answer.body, &worker->error);
    } else if (worker->error.cause == CAUSE_NONE &&
               (worker->answer.kind != MESSAGE_DEVICES || pool_finish_restart(local->pool, worker))) {
        ask(local, i);
    }
    if (worker->error.cause != CAUSE_NONE) {
        fail_rank(local, i, &worker->error);
    }
}

bool local_ranks_poll(LocalRanks *local, double seconds) {
    pool_listen(local->pool, local->workers, local->count, seconds);
    bool are_done = true;
    bool has_failed = false;
    uint64_t progress = 0;
    for (size_t i = 0; i < local->count; i++) {
        if (!local->is_done[i] && !local->workers[i]->is_busy) {
            advance(local, i);
        }
        are_done = are_done && local->is_done[i];
        const RankReply *const reply = &local->replies[i];
        has_failed = has_failed || (reply->cause != CAUSE_NONE && !reply->may_be_bystander);
        local->cause_due = reply->may_be_bystander
                               ? fmin(local->cause_due, os_now() + seconds_for_cause(&local->step))
                               : local->cause_due;
        progress += local->workers[i]->progress + local->is_asked[i];
    }
    local->progressed = progress != local->progress ? os_now() : local->progressed;
    local->progress = progress;
    return are_done || has_failed ||
           os_now() > fmin(local->progressed + local->step.allowed_seconds, local->cause_due);
}

/* Whether it has lately said that it waits for other ranks. It does so many times a second. */
static bool is_waiting(const LocalRanks *local, const WorkerHandle *worker) {
    return worker->step.kind == STEP_WAITING && worker->silent_seconds < local->step.allowed_seconds / 2;
}

Packet local_ranks_finish(LocalRanks *local) {
    local_ranks_poll(local, 0);
    for (size_t i = 0; i < local->count; i++) {
        const WorkerHandle *const worker = local->workers[i];
        RankReply *const reply = &local->replies[i];
        if (!local->is_done[i]) {
            reply->is_unfinished = true;
            reply->is_suspended = os_child_is_stopped(worker->child);
            reply->is_waiting = is_waiting(local, worker);
            reply->progress = worker->progress;
            text_assign(
                &reply->reason, "no progress within %s while %s%s",
                format_time(local->step.allowed_seconds).text,
                step_names[worker->step.kind == STEP_WAITING && !reply->is_waiting ? STEP_MOVING
                                                                                   : worker->step.kind],
                reply->is_suspended ? "; a signal has stopped its process" : "");
        }
    }
    Packet packet = packet_new(PACKET_REPLY);
    packet.replies = local->replies;
    packet.reply_count = local->count;
    local->replies = NULL;
    local->is_running = false;
    const double allowed = local->step.allowed_seconds;
    record_free(&rank_step_fields, &local->step);
    local->step = (RankStep){.allowed_seconds = allowed};
    return packet;
}

void local_ranks_release(LocalRanks *local, double seconds) {
    if (local->is_running) {
        Packet unused = local_ranks_finish(local);
        record_free(&packet_fields, &unused);
    }
    FOR_EACH(worker, local->workers, local->count) {
        if ((*worker)->child != NULL) {
            os_child_close_input((*worker)->child);
        }
    }
    const double deadline = os_now() + seconds;
    FOR_EACH(worker, local->workers, local->count) {
        const bool is_stuck = (*worker)->is_busy && (*worker)->silent_seconds > seconds;
        pool_end_worker(*worker, is_stuck ? 0 : fmax(deadline - os_now(), 0));
    }
    local->count = 0;
}
