#include "runner/worker_handle.h"

#include "os/system.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

/* Often enough for a progress bar, and for Ctrl-C to feel immediate. */
#define TICK_SECONDS 0.05
/* A driver without persistence mode first wakes every GPU, which takes seconds for each. */
#define START_PATIENCE 3
/* Longer than any step of a default run: worth naming, should the run end before the step times out. */
#define SUSPICIOUS_SECONDS 1

static const char *const step_names[STEP_COUNT] = {
    "starting the driver",      "opening the GPU", "allocating memory", "setting up the route",
    "writing the test pattern", "copying",         "checking the data", "measuring"};

typedef struct {
    MessageHeader header;
    char *payload;
} Message;

static Label end_worker(WorkerHandle *worker, double seconds) {
    const Label ending = os_end_child(worker->child, seconds);
    worker->child = NULL;
    worker->ready = false;
    return ending;
}

bool worker_may_go_on(const WorkerHandle *worker, Error *error) {
    const RunLimits *const watch = worker->watch;
    if (os_interrupted() ||
        (watch->tick != NULL && !watch->tick(watch->context, worker->done, worker->activity.text))) {
        return FAIL(error, CAUSE_STOPPED, "the run was interrupted");
    }
    return os_now() < watch->deadline || FAIL(error, CAUSE_STOPPED, "the run reached its deadline");
}

static bool report_death(WorkerHandle *worker, Error *error) {
    return FAIL(error, CAUSE_CRASHED, "the %s worker died while %s (%s)", source_title(worker->source),
                step_names[worker->step.kind], end_worker(worker, 1).text);
}

static bool read_exactly(WorkerHandle *worker, void *data, size_t size, double seconds, Error *error) {
    double waited = 0;
    for (size_t done = 0; done < size;) {
        const double start = os_now();
        os_wait_for_children(&worker->child, 1, TICK_SECONDS);
        const int64_t length = os_child_read(worker->child, (char *)data + done, size - done);
        if (length == CHILD_ENDED) {
            return report_death(worker, error);
        }
        done += (size_t)length;
        if (length > 0) {
            continue;
        }
        /* Time during which this process was itself suspended is not held against the worker. */
        const double elapsed = os_now() - start;
        waited += MIN(elapsed, 2 * TICK_SECONDS);
        if (waited > seconds) {
            error_set(error, CAUSE_HUNG, "no answer within %s while %s", format_time(seconds).text,
                      step_names[worker->step.kind]);
        }
        if (waited > seconds || !worker_may_go_on(worker, error)) {
            if (error->cause == CAUSE_STOPPED && waited > SUSPICIOUS_SECONDS) {
                TEXT_APPEND(error->text, ", after %s without an answer while %s (%s)",
                            format_time(waited).text, step_names[worker->step.kind],
                            worker->step.kind == STEP_STARTING ? source_title(worker->source)
                                                               : worker->activity.text);
            }
            end_worker(worker, 0);
            return false;
        }
    }
    return true;
}

static bool read_message(WorkerHandle *worker, double seconds, Message *message, Error *error) {
    if (!read_exactly(worker, &message->header, sizeof message->header, seconds, error)) {
        return false;
    }
    if (message->header.bytes > MESSAGE_MAX_BYTES) {
        return report_death(worker, error);
    }
    /* Zeroed and never smaller than any fixed payload, so that a short message cannot be overread. */
    message->payload = allocate(1, message->header.bytes + MAX(sizeof(Device), sizeof(Outcome)));
    if (!read_exactly(worker, message->payload, message->header.bytes, seconds, error)) {
        free(message->payload);
        return false;
    }
    return true;
}

/* The next message that is neither a step nor an error. The caller frees its payload. */
static bool read_answer(WorkerHandle *worker, double extra_seconds, Message *message, Error *error) {
    for (;;) {
        const bool starting = worker->step.kind <= STEP_OPENING;
        const double seconds = worker->watch->step_seconds * (starting ? START_PATIENCE : 1) + extra_seconds;
        if (!read_message(worker, seconds, message, error)) {
            return false;
        }
        if (message->header.kind == MESSAGE_STEP) {
            memcpy(&worker->step, message->payload, sizeof worker->step);
            worker->step.kind = MIN(worker->step.kind, STEP_COUNT - 1);
            free(message->payload);
            continue;
        }
        if (message->header.kind != MESSAGE_ERROR) {
            return true;
        }
        memcpy(error, message->payload, sizeof *error);
        free(message->payload);
        /* After most errors a driver refuses all else, and one amid the copies may leave some in flight. */
        const bool left_work = worker->step.kind == STEP_MOVING && error->cause != CAUSE_UNSUPPORTED;
        if (cause_is_fault(error->cause) || left_work || !worker->ready) {
            end_worker(worker, worker->ready ? 0 : worker->watch->step_seconds);
        }
        return false;
    }
}

bool worker_launch(WorkerHandle *worker, Error *error) {
    worker->step = (Step){STEP_STARTING, HOST};
    worker->child = os_start_child(WORKER_FLAG, source_name(worker->source), worker->watch->log, error);
    return worker->child != NULL;
}

bool worker_read_listing(WorkerHandle *worker, DeviceList *listing, Error *error) {
    Message message;
    worker->roster = 0;
    while (!worker->ready && read_answer(worker, 0, &message, error)) {
        if (message.header.kind == MESSAGE_DEVICE) {
            Device *const device = APPEND(listing->devices, listing->device_count);
            memcpy(device, message.payload, sizeof *device);
            device->details = json_loads(message.payload + sizeof *device, 0, NULL);
            const Label identity = label("%.40s %.20s", device->uuid, device->luid);
            for (const char *c = identity.text; *c != '\0'; c++) {
                worker->roster = worker->roster * PATTERN_STEP + (unsigned char)*c;
            }
        } else {
            const DeviceList *const sent = (const DeviceList *)message.payload;
            TEXT_SET(listing->version, "%s", sent->version);
            listing->confidential = sent->confidential;
            listing->host_facts = json_loads(message.payload + sizeof *sent, 0, NULL);
            worker->ready = true;
        }
        free(message.payload);
    }
    if (!worker->ready) {
        device_list_free(listing);
    }
    return worker->ready;
}

static bool restart(WorkerHandle *worker, Error *error) {
    DeviceList listing = {0};
    const uint64_t roster = worker->roster;
    const bool ok = worker_launch(worker, error) && worker_read_listing(worker, &listing, error);
    device_list_free(&listing);
    if (!ok && error->cause == CAUSE_UNSUPPORTED) {
        error_set(error, CAUSE_FAILED, "the driver would not start again: %s", error->text);
    }
    /* If a GPU has dropped out, its number now belongs to a neighbour, whose figures would pass for its own.
     */
    if (ok && worker->roster != roster) {
        end_worker(worker, 0);
        error_set(error, CAUSE_FAILED, "the driver lists other devices than when the run began");
    }
    worker->roster = roster;
    return worker->ready;
}

/* The caller frees the answer's payload. */
static bool ask(WorkerHandle *worker, MessageHeader header, const void *question, double extra_seconds,
                Message *answer, Error *error) {
    if (!worker_may_go_on(worker, error) || (worker->child == NULL && !restart(worker, error))) {
        return false;
    }
    if (!os_child_write(worker->child, &header, sizeof header) ||
        !os_child_write(worker->child, question, header.bytes)) {
        return report_death(worker, error);
    }
    return read_answer(worker, extra_seconds, answer, error);
}

static bool take_payload(const Message *message, void *answer, size_t capacity) {
    memcpy(answer, message->payload, MIN(message->header.bytes, capacity));
    free(message->payload);
    return true;
}

bool worker_sample(WorkerHandle *worker, const TransferParams *order, double extra_seconds, Sample *sample,
                   Error *error) {
    const MessageHeader header = {MESSAGE_ORDER, (uint32_t)ORDER_BYTES(order->flow_count)};
    Message answer;
    return ask(worker, header, order, extra_seconds, &answer, error) &&
           take_payload(&answer, sample, sizeof *sample);
}

bool worker_probe(WorkerHandle *worker, const Task *task, double extra_seconds, Outcome *outcome,
                  Error *error) {
    Message answer;
    if (!ask(worker, (MessageHeader){MESSAGE_TASK, sizeof *task}, task, extra_seconds, &answer, error)) {
        return false;
    }
    json_t *const facts = json_loads(answer.payload + sizeof *outcome, 0, NULL);
    take_payload(&answer, outcome, sizeof *outcome);
    outcome->facts = facts;
    outcome->count = MIN(outcome->count, OUTCOME_SAMPLES_MAX);
    return true;
}

bool worker_read_vitals(WorkerHandle *worker, const PciAddress *address, Vitals *vitals, Error *error) {
    Message answer;
    return ask(worker, (MessageHeader){MESSAGE_READ_VITALS, sizeof *address}, address, 0, &answer, error) &&
           take_payload(&answer, vitals, sizeof *vitals);
}

void worker_close(WorkerHandle *worker) {
    if (worker->child != NULL) {
        end_worker(worker, worker->ready ? worker->watch->step_seconds : 0);
    }
}
