#include "run/remote.h"

#include "base/units.h"
#include "os/system.h"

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

static Label end_worker(Remote *remote, double seconds) {
    const Label ending = os_end_child(remote->child, seconds);
    remote->child = NULL;
    remote->ready = false;
    return ending;
}

bool remote_may_go_on(const Remote *remote, Error *error) {
    const Watch *const watch = remote->watch;
    if (os_interrupted() ||
        (watch->tick != NULL && !watch->tick(watch->context, remote->done, remote->activity.text))) {
        return FAIL(error, CAUSE_STOPPED, "the run was interrupted");
    }
    return os_now() < watch->deadline || FAIL(error, CAUSE_STOPPED, "the run reached its deadline");
}

static bool report_death(Remote *remote, Error *error) {
    return FAIL(error, CAUSE_CRASHED, "the %s worker died while %s (%s)", source_title(remote->source),
                step_names[remote->step.kind], end_worker(remote, 1).text);
}

static bool read_exactly(Remote *remote, void *data, size_t size, double seconds, Error *error) {
    double waited = 0;
    for (size_t done = 0; done < size;) {
        const double start = os_now();
        const int64_t length = os_child_read(remote->child, (char *)data + done, size - done, TICK_SECONDS);
        if (length == CHILD_ENDED) {
            return report_death(remote, error);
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
                      step_names[remote->step.kind]);
        }
        if (waited > seconds || !remote_may_go_on(remote, error)) {
            if (error->cause == CAUSE_STOPPED && waited > SUSPICIOUS_SECONDS) {
                TEXT_APPEND(error->text, ", after %s without an answer while %s (%s)",
                            format_time(waited).text, step_names[remote->step.kind],
                            remote->step.kind == STEP_STARTING ? source_title(remote->source)
                                                               : remote->activity.text);
            }
            end_worker(remote, 0);
            return false;
        }
    }
    return true;
}

static bool read_message(Remote *remote, double seconds, Message *message, Error *error) {
    if (!read_exactly(remote, &message->header, sizeof message->header, seconds, error)) {
        return false;
    }
    if (message->header.bytes > MESSAGE_MAX_BYTES) {
        return report_death(remote, error);
    }
    /* Zeroed and never smaller than any fixed payload, so that a short message cannot be overread. */
    message->payload = allocate(1, message->header.bytes + MAX(sizeof(Device), sizeof(Outcome)));
    if (!read_exactly(remote, message->payload, message->header.bytes, seconds, error)) {
        free(message->payload);
        return false;
    }
    return true;
}

/* The next message that is neither a step nor an error. The caller frees its payload. */
static bool read_answer(Remote *remote, double extra_seconds, Message *message, Error *error) {
    for (;;) {
        const bool starting = remote->step.kind <= STEP_OPENING;
        const double seconds = remote->watch->step_seconds * (starting ? START_PATIENCE : 1) + extra_seconds;
        if (!read_message(remote, seconds, message, error)) {
            return false;
        }
        if (message->header.kind == MESSAGE_STEP) {
            memcpy(&remote->step, message->payload, sizeof remote->step);
            remote->step.kind = MIN(remote->step.kind, STEP_COUNT - 1);
            free(message->payload);
            continue;
        }
        if (message->header.kind != MESSAGE_ERROR) {
            return true;
        }
        memcpy(error, message->payload, sizeof *error);
        free(message->payload);
        /* After most errors a driver refuses all else, and one amid the copies may leave some in flight. */
        const bool left_work = remote->step.kind == STEP_MOVING && error->cause != CAUSE_UNSUPPORTED;
        if (cause_is_fault(error->cause) || left_work || !remote->ready) {
            end_worker(remote, remote->ready ? 0 : remote->watch->step_seconds);
        }
        return false;
    }
}

bool remote_launch(Remote *remote, Error *error) {
    remote->step = (Step){STEP_STARTING, HOST};
    remote->child = os_start_child(WORKER_FLAG, source_name(remote->source), remote->watch->log, error);
    return remote->child != NULL;
}

bool remote_read_listing(Remote *remote, Listing *listing, Error *error) {
    Message message;
    remote->roster = 0;
    while (!remote->ready && read_answer(remote, 0, &message, error)) {
        if (message.header.kind == MESSAGE_DEVICE) {
            Device *const device = APPEND(listing->devices, listing->device_count);
            memcpy(device, message.payload, sizeof *device);
            device->details = json_loads(message.payload + sizeof *device, 0, NULL);
            const Label identity = label("%.40s %.20s", device->uuid, device->luid);
            for (const char *c = identity.text; *c != '\0'; c++) {
                remote->roster = remote->roster * PATTERN_STEP + (unsigned char)*c;
            }
        } else {
            const Listing *const sent = (const Listing *)message.payload;
            TEXT_SET(listing->version, "%s", sent->version);
            listing->confidential = sent->confidential;
            listing->host_facts = json_loads(message.payload + sizeof *sent, 0, NULL);
            remote->ready = true;
        }
        free(message.payload);
    }
    if (!remote->ready) {
        listing_free(listing);
    }
    return remote->ready;
}

static bool restart(Remote *remote, Error *error) {
    Listing listing = {0};
    const uint64_t roster = remote->roster;
    const bool ok = remote_launch(remote, error) && remote_read_listing(remote, &listing, error);
    listing_free(&listing);
    if (!ok && error->cause == CAUSE_UNSUPPORTED) {
        error_set(error, CAUSE_FAILED, "the driver would not start again: %s", error->text);
    }
    /* If a GPU has dropped out, its number now belongs to a neighbour, whose figures would pass for its own.
     */
    if (ok && remote->roster != roster) {
        end_worker(remote, 0);
        error_set(error, CAUSE_FAILED, "the driver lists other devices than when the run began");
    }
    remote->roster = roster;
    return remote->ready;
}

/* The caller frees the answer's payload. */
static bool ask(Remote *remote, MessageHeader header, const void *question, double extra_seconds,
                Message *answer, Error *error) {
    if (!remote_may_go_on(remote, error) || (remote->child == NULL && !restart(remote, error))) {
        return false;
    }
    if (!os_child_write(remote->child, &header, sizeof header) ||
        !os_child_write(remote->child, question, header.bytes)) {
        return report_death(remote, error);
    }
    return read_answer(remote, extra_seconds, answer, error);
}

static bool take_payload(const Message *message, void *answer, size_t capacity) {
    memcpy(answer, message->payload, MIN(message->header.bytes, capacity));
    free(message->payload);
    return true;
}

bool remote_sample(Remote *remote, const Order *order, double extra_seconds, Sample *sample, Error *error) {
    const MessageHeader header = {MESSAGE_ORDER, (uint32_t)ORDER_BYTES(order->flow_count)};
    Message answer;
    return ask(remote, header, order, extra_seconds, &answer, error) &&
           take_payload(&answer, sample, sizeof *sample);
}

bool remote_probe(Remote *remote, const Task *task, double extra_seconds, Outcome *outcome, Error *error) {
    Message answer;
    if (!ask(remote, (MessageHeader){MESSAGE_TASK, sizeof *task}, task, extra_seconds, &answer, error)) {
        return false;
    }
    json_t *const facts = json_loads(answer.payload + sizeof *outcome, 0, NULL);
    take_payload(&answer, outcome, sizeof *outcome);
    outcome->facts = facts;
    outcome->count = MIN(outcome->count, OUTCOME_SAMPLES_MAX);
    return true;
}

bool remote_read_vitals(Remote *remote, const PciAddress *address, Vitals *vitals, Error *error) {
    Message answer;
    return ask(remote, (MessageHeader){MESSAGE_READ_VITALS, sizeof *address}, address, 0, &answer, error) &&
           take_payload(&answer, vitals, sizeof *vitals);
}

void remote_close(Remote *remote) {
    if (remote->child != NULL) {
        end_worker(remote, remote->ready ? remote->watch->step_seconds : 0);
    }
}
