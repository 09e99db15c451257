#include "runner/worker.h"

#include "bench/benchmarks.h"
#include "inventory/inventory.h"
#include "inventory/nvml.h"
#include "os/process.h"
#include "os/system.h"
#include "runner/protocol.h"

#include <stdlib.h>
#include <string.h>

/* A failure to send needs no handling: the parent has gone, and the next read ends the worker. */
static void send_to_parent(Message message) {
    size_t bytes = 0;
    char *const encoded = message_encode(&message, &bytes);
    os_parent_write(encoded, bytes);
    free(encoded);
}

/* Replaces `message` with the next one. False at the end of the stream. */
static bool receive(Message *message) {
    char header[MESSAGE_HEADER_BYTES];
    message_free(message);
    const size_t length = os_parent_read(header, sizeof header) ? message_length(header) : 0;
    char *const text = allocate(1, length);
    const bool ok = length > 0 && os_parent_read(text, length) && message_decode(text, length, message);
    free(text);
    return ok;
}

static void send_step(Step step) {
    Message message = message_new(MESSAGE_STEP, NULL, NULL);
    message.step = step.kind;
    message.gpu = step.gpu;
    send_to_parent(message);
}

static void send_error(const Error *error) {
    Message message = message_new(MESSAGE_ERROR, NULL, NULL);
    message.cause = error->cause;
    message.error_code = error->code;
    message.text = text_copy(error->text);
    send_to_parent(message);
}

static void send_start(bool started, const DeviceList *list, const Error *error) {
    if (started) {
        send_to_parent(message_new(MESSAGE_DEVICES, &device_list_fields, list));
    } else {
        send_error(error);
    }
}

/* The peer is opened after the step has moved on, so that a failure there costs only this job. */
static bool open_rank(WorkerContext *worker, const Message *request, Error *error) {
    worker->driver->confidential = request->confidential;
    worker->rank = request->rank;
    worker->rank_count = request->rank_count;
    worker->gpu = request->gpu;
    worker->peer = request->peer;
    return worker_open_gpu(worker, worker->gpu, error) &&
           (worker->peer == NO_ORDINAL || worker->driver->backend->open(worker->driver, worker->peer, error));
}

static bool run_for_reply(WorkerContext *worker, const Benchmark *benchmark, const void *params,
                          Error *error) {
    void *const reply = record_new(benchmark->reply);
    const double start = os_now();
    const bool ok = benchmark->run(worker, params, reply, error);
    if (ok) {
        Message done = message_new(MESSAGE_DONE, benchmark->reply, reply);
        done.seconds = os_now() - start;
        send_to_parent(done);
    }
    record_delete(benchmark->reply, reply);
    return ok;
}

static bool run_for_result(WorkerContext *worker, const Benchmark *benchmark, const void *params,
                           json_t *planned, Error *error) {
    const FieldTable *const fields = benchmark->kind->fields;
    Result *const result = result_new(benchmark->kind);
    const bool ok =
        record_read_message(fields, result, planned, error) && benchmark->run(worker, params, result, error);
    if (ok) {
        Message done = message_new(MESSAGE_DONE, fields, result);
        done.samples = result->samples;
        done.sample_count = MIN(result->sample_count, PASS_SAMPLES_MAX);
        result->samples = NULL;
        send_to_parent(done);
    }
    result_free(result);
    return ok;
}

static bool run_benchmark(WorkerContext *worker, const Message *request, Error *error) {
    const Benchmark *const *row = benchmarks;
    while (*row != NULL && strcmp((*row)->name, request->benchmark) != 0) {
        row++;
    }
    const Benchmark *const benchmark = *row;
    if (benchmark == NULL) {
        return FAIL(error, CAUSE_FAILED, "the worker has no benchmark '%s'", request->benchmark);
    }
    void *const params = record_new(benchmark->params);
    const bool ok =
        (params == NULL || record_read_message(benchmark->params, params, request->params, error)) &&
        open_rank(worker, request, error) &&
        (benchmark->reply != NULL ? run_for_reply(worker, benchmark, params, error)
                                  : run_for_result(worker, benchmark, params, request->body, error));
    record_delete(benchmark->params, params);
    return ok;
}

static void serve_api(const Backend *backend, DeviceList *list, Message *request) {
    HostContext host;
    host_start(&host);
    Error error = {0};
    WorkerContext worker = {
        .driver = backend->start(&host, list, &error), .host = &host, .announce = send_step};
    send_start(worker.driver != NULL, list, &error);
    if (worker.driver != NULL) {
        while (receive(request)) {
            error = (Error){0};
            if (!run_benchmark(&worker, request, &error)) {
                send_error(&error);
            }
        }
        worker_cache_clear(&worker);
        backend->stop(worker.driver);
    }
    host_stop(&host);
}

static void send_reading(const Nvml *nvml, MessageKind kind, GpuReading reading) {
    nvml_read_status(nvml, &reading.pci, reading.parts, &reading.status, &reading.link);
    reading.time = os_now();
    send_to_parent(message_new(kind, &gpu_reading_fields, &reading));
    record_free(&gpu_reading_fields, &reading);
}

/* Watched GPUs are read one at a time, spread over the interval, so a request waits for one at most. */
static void serve_nvml(DeviceList *list, Message *request) {
    Error error = {0};
    Nvml *const nvml = nvml_start(list, &error);
    send_start(nvml != NULL, list, &error);
    if (nvml == NULL) {
        return;
    }
    GpuReading *watched = NULL;
    size_t count = 0;
    size_t turn = 0;
    double interval = 0;
    double due = 0;
    while (receive(request)) {
        GpuReading reading = {0};
        record_read_message(&gpu_reading_fields, &reading, request->body, &error);
        if (request->kind == MESSAGE_READ) {
            send_reading(nvml, MESSAGE_DONE, reading);
        } else if (request->kind == MESSAGE_WATCH) {
            *APPEND(watched, count) = reading;
            interval = request->interval;
        } else {
            count = 0;
        }
        while (count > 0 && !os_parent_has_sent(MAX(due - os_now(), 0))) {
            send_reading(nvml, MESSAGE_TELEMETRY, watched[turn++ % count]);
            due = os_now() + interval / (double)count;
        }
    }
    free(watched);
    nvml_stop(nvml);
}

int worker_main(const char *name) {
    const Source source = source_named(name);
    if (source == SOURCE_COUNT) {
        return EXIT_USAGE;
    }
    os_become_child();
    Message hello = message_new(MESSAGE_HELLO, NULL, NULL);
    hello.version = PROTOCOL_VERSION;
    send_to_parent(hello);

    DeviceList list;
    record_init(&device_list_fields, &list);
    Message request = message_new(MESSAGE_KIND_COUNT, NULL, NULL);
    if (source == SOURCE_NVML) {
        serve_nvml(&list, &request);
    } else if (source == SOURCE_SENSORS) {
        sensors_read(&list.host);
        send_start(true, &list, NULL);
    } else if (source == SOURCE_SYSTEM) {
        kernel_log_read(&list.kernel_log);
        nics_read(&list);
        amdgpu_read(&list);
        send_start(true, &list, NULL);
    } else {
        serve_api(backends[source], &list, &request);
    }
    message_free(&request);
    record_free(&device_list_fields, &list);
    return EXIT_OK;
}
