#include "runner/worker_pool.h"

#include "os/system.h"
#include "runner/worker.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Often enough for a progress bar, and for Ctrl-C to feel immediate. */
#define TICK_SECONDS 0.05
/* A driver without persistence mode first wakes every GPU, which takes seconds for each. */
#define START_TIMEOUT_FACTOR 3
/* Such a driver's start gets this much of --timeout for each GPU, if that is longer: 40 s for eight. */
#define START_TIMEOUT_FACTOR_PER_GPU 0.5
/* A silent NVML or sysfs gets at most this share of the time that was left, since the GPUs need the rest. */
#define NVML_SHARE_OF_DEADLINE 0.25
/* Longer than any step of a default run. If the run ends during such a silence, the reason names the step. */
#define LONG_SILENCE_SECONDS 1
/* Holds a whole transfer sample, so most messages take one read. */
#define READ_BYTES (16 * KIB)

WorkerHandle *pool_worker(WorkerPool *pool, Source source, uint32_t index) {
    FOR_EACH(known, pool->workers, pool->count) {
        if ((*known)->source == source && (*known)->index == index) {
            return *known;
        }
    }
    WorkerHandle *const worker = *APPEND(pool->workers, pool->count) = allocate(1, sizeof *worker);
    *worker =
        (WorkerHandle){.source = source, .index = index, .answer = message_new(MESSAGE_DONE, NULL, NULL)};
    return worker;
}

static Label end_worker(WorkerHandle *worker, double seconds) {
    const Label ending = os_end_child(worker->child, seconds);
    worker->child = NULL;
    worker->has_greeted = worker->is_ready = worker->is_busy = worker->is_watching = false;
    worker->inbox_bytes = 0;
    return ending;
}

static bool report_death(WorkerHandle *worker) {
    if (!worker->has_greeted) {
        return FAIL(&worker->error, CAUSE_NO_WORKER,
                    "the worker process ended before it loaded a driver (%s)", end_worker(worker, 1).text);
    }
    return FAIL(&worker->error, CAUSE_CRASHED, "the %s worker died while %s (%s)",
                source_title(worker->source), step_names[worker->step.kind], end_worker(worker, 1).text);
}

bool pool_may_continue(const WorkerPool *pool, double deadline, Error *error) {
    const RunLimits *const limits = &pool->limits;
    if (os_interrupted() ||
        (limits->tick != NULL && !limits->tick(limits->context, pool->done, pool->activity.text))) {
        return FAIL(error, CAUSE_STOPPED, "the run was interrupted");
    }
    return os_now() < MIN(limits->deadline, deadline) ||
           FAIL(error, CAUSE_STOPPED, "the %s reached its deadline",
                deadline < limits->deadline ? "job" : "run");
}

static bool handle_error(const WorkerPool *pool, WorkerHandle *worker, const Message *message) {
    error_set(&worker->error, MIN(message->cause, CAUSE_FAILED), "%s", message->text);
    worker->error.code = (int32_t)message->error_code;
    worker->is_busy = false;
    /* After a fault a driver refuses all further work, and an error amid copies may leave some in flight. */
    const bool left_work = worker->step.kind == STEP_MOVING && message->cause != CAUSE_UNSUPPORTED;
    if (cause_is_fault(message->cause) || left_work || !worker->is_ready) {
        end_worker(worker, worker->is_ready ? 0 : pool->limits.step_seconds);
    }
    return false;
}

static bool handle_message(const WorkerPool *pool, WorkerHandle *worker, Message *message) {
    switch (message->kind) {
    case MESSAGE_HELLO:
        worker->has_greeted = true;
        return message->version == PROTOCOL_VERSION ||
               FAIL(&worker->error, CAUSE_NO_WORKER, "the worker is another version of busmeter (%s)",
                    end_worker(worker, 0).text);
    case MESSAGE_STEP:
        worker->step = (Step){message->step < STEP_COUNT ? message->step : STEP_MEASURING, message->gpu};
        worker->progress += message->step != STEP_WAITING;
        return true;
    case MESSAGE_TELEMETRY:
        if (pool->on_telemetry != NULL) {
            pool->on_telemetry(pool->telemetry_context, message->body);
        }
        return true;
    case MESSAGE_ERROR:
        return handle_error(pool, worker, message);
    default:
        message_free(&worker->answer);
        worker->answer = *message;
        *message = message_new(MESSAGE_DONE, NULL, NULL);
        worker->is_ready = true;
        worker->is_busy = false;
        return true;
    }
}

/* Never waits. Handles each whole message that has arrived, and returns false if the worker failed. */
static bool receive(const WorkerPool *pool, WorkerHandle *worker) {
    worker->inbox = realloc(worker->inbox, worker->inbox_bytes + READ_BYTES);
    const int64_t bytes = worker->inbox != NULL
                              ? os_child_read(worker->child, worker->inbox + worker->inbox_bytes, READ_BYTES)
                              : CHILD_ENDED;
    if (bytes == CHILD_ENDED) {
        return report_death(worker);
    }
    worker->inbox_bytes += (size_t)bytes;
    worker->silent_seconds = bytes > 0 ? 0 : worker->silent_seconds;
    bool ok = true;
    while (ok && worker->inbox_bytes >= MESSAGE_HEADER_BYTES &&
           worker->inbox_bytes >= MESSAGE_HEADER_BYTES + message_length(worker->inbox)) {
        const size_t length = message_length(worker->inbox);
        Message message;
        ok = message_decode(worker->inbox + MESSAGE_HEADER_BYTES, length, &message);
        worker->inbox_bytes -= MESSAGE_HEADER_BYTES + length;
        memmove(worker->inbox, worker->inbox + MESSAGE_HEADER_BYTES + length, worker->inbox_bytes);
        ok = ok ? handle_message(pool, worker, &message) : report_death(worker);
        message_free(&message);
    }
    return ok;
}

/* How long the worker may be silent. */
static double allowed_seconds(const WorkerPool *pool, const WorkerHandle *worker, double extra_seconds) {
    const double timeout = pool->limits.step_seconds;
    const double for_start =
        timeout * MAX(START_TIMEOUT_FACTOR, pool->gpu_count * START_TIMEOUT_FACTOR_PER_GPU);
    const double allowed =
        extra_seconds + (worker->step.kind == STEP_STARTING  ? for_start
                         : worker->step.kind == STEP_OPENING ? timeout * START_TIMEOUT_FACTOR
                                                             : timeout);
    const double was_left = pool->limits.deadline - os_now() + worker->silent_seconds;
    return worker->source == SOURCE_NVML || worker->source == SOURCE_SYSTEM
               ? MIN(allowed, MAX(was_left * NVML_SHARE_OF_DEADLINE, LONG_SILENCE_SECONDS))
               : allowed;
}

static bool report_hang(WorkerHandle *worker, double seconds) {
    if (worker->has_greeted) {
        error_set(&worker->error, CAUSE_HUNG, "no answer within %s while %s", format_time(seconds).text,
                  step_names[worker->step.kind]);
    } else {
        error_set(&worker->error, CAUSE_NO_WORKER, "the worker process did not start within %s",
                  format_time(seconds).text);
    }
    end_worker(worker, 0);
    return false;
}

/* Counts `waited` against the worker, reads what it has sent, and ends it if it has been silent too long. */
static bool poll_worker(const WorkerPool *pool, WorkerHandle *worker, double waited, double extra_seconds) {
    worker->silent_seconds += waited;
    if (!receive(pool, worker)) {
        return false;
    }
    const double allowed = allowed_seconds(pool, worker, extra_seconds);
    return worker->silent_seconds <= allowed || report_hang(worker, allowed);
}

/* Ends a busy worker once the run or the job is to stop, and returns whether it did. */
static bool stop_if_due(const WorkerPool *pool, WorkerHandle *worker, double extra_seconds, double deadline) {
    const bool is_late = os_now() >= MIN(deadline, pool->limits.deadline);
    const bool is_starting = worker->step.kind == STEP_STARTING;
    /* A tick may redraw the terminal, which must not coincide with the step that has just been named. A list
     * of devices that has begun to arrive is read to its end. */
    const bool is_due = worker->silent_seconds > 0 || (is_late && !is_starting);
    if (!worker->is_busy || !is_due || pool_may_continue(pool, deadline, &worker->error)) {
        return false;
    }
    /* A deadline must not turn a hang into a run that only lacked time. */
    const double usual = pool->limits.step_seconds * (is_starting ? START_TIMEOUT_FACTOR : 1) + extra_seconds;
    if (is_late && worker->silent_seconds > usual) {
        return !report_hang(worker, worker->silent_seconds);
    }
    if (worker->silent_seconds > LONG_SILENCE_SECONDS) {
        TEXT_APPEND(worker->error.text, ", after %s without an answer while %s (%s)",
                    format_time(worker->silent_seconds).text, step_names[worker->step.kind],
                    is_starting ? source_title(worker->source) : pool->activity.text);
    }
    end_worker(worker, 0);
    return true;
}

/* Waits until none of `workers` is busy, or one has failed, which it returns. A watching worker is polled
 * too; unless it is among them, its failure only ends that worker. */
static WorkerHandle *wait_for(WorkerPool *pool, WorkerHandle *const *workers, size_t count,
                              double extra_seconds, double deadline) {
    WorkerHandle *const watcher = pool_worker(pool, SOURCE_NVML, 0);
    Child **const children = allocate(count + 1, sizeof(Child *));
    WorkerHandle *failed = NULL;
    while (failed == NULL) {
        size_t busy = 0;
        for (size_t i = 0; i < count; i++) {
            children[busy] = workers[i]->child;
            busy += workers[i]->is_busy;
        }
        if (busy == 0) {
            break;
        }
        const bool also_watcher = watcher->is_watching && !watcher->is_busy;
        children[busy] = watcher->child;
        const double start = os_now();
        os_wait_for_children(children, busy + also_watcher, TICK_SECONDS);
        /* Time during which this process was itself suspended is not held against a worker. */
        const double waited = fmin(os_now() - start, 2 * TICK_SECONDS);
        if (also_watcher) {
            poll_worker(pool, watcher, waited, 0);
        }
        for (size_t i = 0; i < count && failed == NULL; i++) {
            WorkerHandle *const worker = workers[i];
            if (worker->is_busy && (!poll_worker(pool, worker, waited, extra_seconds) ||
                                    stop_if_due(pool, worker, extra_seconds, deadline))) {
                failed = worker;
            }
        }
    }
    free(children);
    return failed;
}

void pool_listen(const WorkerPool *pool, WorkerHandle *const *workers, size_t count, double seconds) {
    Child **const children = allocate(count, sizeof(Child *));
    size_t busy = 0;
    for (size_t i = 0; i < count; i++) {
        children[busy] = workers[i]->child;
        busy += workers[i]->is_busy;
    }
    const double start = os_now();
    os_wait_for_children(children, busy, busy > 0 ? seconds : 0);
    const double waited = os_now() - start;
    for (size_t i = 0; i < count; i++) {
        if (workers[i]->is_busy) {
            workers[i]->silent_seconds += waited;
            receive(pool, workers[i]);
        }
    }
    free(children);
}

bool pool_launch(const WorkerPool *pool, WorkerHandle *worker) {
    worker->step = (Step){STEP_STARTING, NO_ORDINAL};
    worker->silent_seconds = 0;
    worker->child =
        os_start_child(WORKER_FLAG, source_name(worker->source), pool->limits.log, &worker->error);
    worker->is_busy = worker->child != NULL;
    return worker->is_busy;
}

/* Gives a hash of the devices' identities, in order. */
static bool wait_for_devices(WorkerPool *pool, WorkerHandle *worker, DeviceList *list, uint64_t *hash) {
    if (wait_for(pool, &worker, 1, 0, INFINITY) != NULL) {
        return false;
    }
    if (!record_read_message(&device_list_fields, list, worker->answer.body, &worker->error)) {
        return report_death(worker);
    }
    FOR_EACH(device, list->devices, list->device_count) {
        const Label identity = label("%s %s", device->uuid, device->luid);
        for (const char *c = identity.text; *c != '\0'; c++) {
            *hash = *hash * PATTERN_STEP + (unsigned char)*c;
        }
    }
    return true;
}

bool pool_read_devices(WorkerPool *pool, WorkerHandle *worker, DeviceList *list) {
    return wait_for_devices(pool, worker, list, &pool->device_hashes[worker->source]);
}

bool pool_finish_restart(WorkerPool *pool, WorkerHandle *worker) {
    DeviceList *const list = record_new(&device_list_fields);
    uint64_t hash = 0;
    const bool ok = wait_for_devices(pool, worker, list, &hash);
    record_delete(&device_list_fields, list);
    if (!ok && worker->error.cause == CAUSE_UNSUPPORTED) {
        error_set(&worker->error, CAUSE_FAILED, "the driver would not start again: %s", worker->error.text);
    }
    /* If a GPU has dropped out, another GPU now has its ordinal, and would be measured in its place. */
    if (ok && hash != pool->device_hashes[worker->source]) {
        end_worker(worker, 0);
        error_set(&worker->error, CAUSE_FAILED, "the driver lists other devices than when the run began");
    }
    return worker->is_ready;
}

bool worker_send(WorkerHandle *worker, Message *message) {
    size_t bytes = 0;
    char *const encoded = message_encode(message, &bytes);
    const bool ok = os_child_write(worker->child, encoded, bytes);
    free(encoded);
    worker->step = (Step){STEP_MEASURING, NO_ORDINAL};
    return ok || report_death(worker);
}

/* No request is sent until every worker is ready, so that the ranks of a job start together. */
static WorkerHandle *start_all(WorkerPool *pool, WorkerHandle *const *workers, Message *requests,
                               size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (workers[i]->child == NULL && !pool_launch(pool, workers[i])) {
            return workers[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!workers[i]->is_ready && !pool_finish_restart(pool, workers[i])) {
            return workers[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        workers[i]->is_busy = true;
        if (!worker_send(workers[i], &requests[i])) {
            return workers[i];
        }
    }
    return NULL;
}

WorkerHandle *pool_ask(WorkerPool *pool, WorkerHandle *const *workers, Message *requests, size_t count,
                       double extra_seconds, double deadline) {
    WorkerHandle *failed = workers[0];
    if (pool_may_continue(pool, deadline, &failed->error)) {
        failed = start_all(pool, workers, requests, count);
        failed = failed != NULL ? failed : wait_for(pool, workers, count, extra_seconds, deadline);
    }
    for (size_t i = 0; i < count; i++) {
        message_free(&requests[i]);
        if (workers[i]->is_busy) {
            end_worker(workers[i], 0);
        }
    }
    return failed;
}

void pool_end_worker(WorkerHandle *worker, double seconds) {
    if (worker->child != NULL) {
        end_worker(worker, seconds);
    }
}

void pool_close_worker(const WorkerPool *pool, WorkerHandle *worker) {
    /* A run that was stopped may leave a watching worker stuck in its driver, which is not waited for. */
    const bool was_answering = worker->is_ready && worker->silent_seconds == 0;
    pool_end_worker(worker, was_answering ? pool->limits.step_seconds : 0);
}

void pool_free(WorkerPool *pool) {
    /* Each driver takes a while to shut down, so they do it side by side. */
    FOR_EACH(worker, pool->workers, pool->count) {
        if ((*worker)->child != NULL) {
            os_child_close_input((*worker)->child);
        }
    }
    FOR_EACH(worker, pool->workers, pool->count) {
        pool_close_worker(pool, *worker);
        message_free(&(*worker)->answer);
        free((*worker)->inbox);
        free(*worker);
    }
    free(pool->workers);
    free(pool);
}
