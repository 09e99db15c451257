#include "runner/worker.h"

#include "bench/latency/rows.h"
#include "bench/sum/sum.h"
#include "bench/transfer/transfer.h"
#include "inventory/nvml.h"
#include "inventory/sensors.h"
#include "os/process.h"
#include "runner/protocol.h"

#include <stdlib.h>
#include <string.h>

/* A failure to send needs no handling: the parent has gone, and the next read ends the worker. */
static void send_parts(MessageKind kind, const void *first, size_t first_bytes, const void *second,
                       size_t second_bytes) {
    const MessageHeader header = {kind, (uint32_t)(first_bytes + second_bytes)};
    char *const message = allocate(1, sizeof header + header.bytes);
    memcpy(message, &header, sizeof header);
    memcpy(message + sizeof header, first, first_bytes);
    memcpy(message + sizeof header + first_bytes, second, second_bytes);
    os_parent_write(message, sizeof header + header.bytes);
    free(message);
}

static void send_message(MessageKind kind, const void *payload, size_t bytes) {
    send_parts(kind, payload, bytes, "", 0);
}

static void send_with_json(MessageKind kind, const void *payload, size_t bytes, const json_t *json) {
    char *const text = json_dumps(json, JSON_COMPACT);
    send_parts(kind, payload, bytes, text != NULL ? text : "", text != NULL ? strlen(text) : 0);
    free(text);
}

typedef union {
    TransferParams order;
    Task task;
    PciAddress address;
} Question;

static bool receive(MessageKind *kind, Question *question) {
    MessageHeader header = {0};
    const bool ok = os_parent_read(&header, sizeof header) && header.bytes <= sizeof *question &&
                    os_parent_read(question, header.bytes);
    *kind = header.kind;
    return ok;
}

static void announce(Step step) {
    send_message(MESSAGE_STEP, &step, sizeof step);
}

static void report_start(DeviceList *listing, const Error *error) {
    if (error->cause != CAUSE_NONE) {
        send_message(MESSAGE_ERROR, error, sizeof *error);
    } else {
        for (size_t i = 0; i < listing->device_count; i++) {
            send_with_json(MESSAGE_DEVICE, &listing->devices[i], sizeof(Device), listing->devices[i].details);
        }
        send_with_json(MESSAGE_READY, listing, sizeof *listing, listing->host_facts);
    }
    device_list_free(listing);
}

static bool answer_order(TransferContext *mover, const TransferParams *order, Error *error) {
    Sample *const sample = allocate(1, sizeof *sample);
    const bool ok = transfer_context_sample(mover, order, sample, error);
    if (ok) {
        send_message(MESSAGE_SAMPLE, sample, SAMPLE_BYTES(order->flow_count));
    }
    free(sample);
    return ok;
}

static bool open_gpu(Driver *driver, int32_t device, StepKind step, Error *error) {
    announce((Step){step, device});
    return device == HOST || driver->backend->open(driver, device, error);
}

static bool answer_task(WorkerContext *worker, const Task *task, Error *error) {
    static const Probe probes[TEST_COUNT] = {[TEST_LATENCY] = latency_probe, [TEST_SUM] = sum_probe};
    Outcome *const outcome = allocate(1, sizeof *outcome);
    outcome->facts = json_object();
    worker->driver->confidential = task->confidential;
    /* Trouble with the peer is this task's alone, and does not cost the GPU its others. */
    const bool ok = open_gpu(worker->driver, task->device, STEP_OPENING, error) &&
                    open_gpu(worker->driver, task->peer, STEP_PROBING, error) &&
                    probes[task->test](worker, task, outcome, error);
    if (ok) {
        send_with_json(MESSAGE_OUTCOME, outcome, sizeof *outcome, outcome->facts);
    }
    json_decref(outcome->facts);
    free(outcome);
    return ok;
}

static void serve_orders(Driver *driver) {
    TransferContext *const mover = transfer_context_create(driver, announce);
    WorkerContext worker = {.driver = driver, .host = driver->host};
    Question question;
    for (MessageKind kind = 0; receive(&kind, &question);) {
        Error error = {0};
        if (!(kind == MESSAGE_TASK ? answer_task(&worker, &question.task, &error)
                                   : answer_order(mover, &question.order, &error))) {
            send_message(MESSAGE_ERROR, &error, sizeof error);
        }
    }
    lab_clear(&worker);
    transfer_context_destroy(mover);
}

static void serve_api(const Backend *backend) {
    HostContext host;
    host_start(&host);
    DeviceList listing = {0};
    Error error = {0};
    Driver *const driver = backend->start(&host, &listing, &error);
    report_start(&listing, &error);
    if (driver != NULL) {
        serve_orders(driver);
        backend->stop(driver);
    }
    host_stop(&host);
}

static void serve_nvml(void) {
    Nvml nvml = {0};
    DeviceList listing = {0};
    Error error = {0};
    const bool started = nvml_start(&nvml, &error);
    if (started) {
        nvml_list(&nvml, &listing);
    }
    report_start(&listing, &error);
    Question question;
    for (MessageKind kind = 0; started && receive(&kind, &question);) {
        const Vitals vitals = nvml_vitals(&nvml, &question.address);
        send_message(MESSAGE_VITALS, &vitals, sizeof vitals);
    }
}

static void serve_sensors(void) {
    DeviceList listing = {.host_facts = json_object()};
    sensors_read(listing.host_facts);
    report_start(&listing, &(Error){0});
}

int worker_main(const char *name) {
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        if (strcmp(name, source_name(source)) == 0) {
            os_become_child();
            if (source == SOURCE_NVML) {
                serve_nvml();
            } else if (source == SOURCE_SENSORS) {
                serve_sensors();
            } else {
                serve_api(backends[source]);
            }
            return EXIT_OK;
        }
    }
    return EXIT_USAGE;
}
