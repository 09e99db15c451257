#include "run/worker.h"

#include "machine/nvml.h"
#include "machine/sensors.h"
#include "os/process.h"
#include "run/protocol.h"
#include "transfer/transfer.h"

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

static bool receive(MessageKind kind, void *payload, size_t capacity) {
    MessageHeader header;
    return os_parent_read(&header, sizeof header) && header.kind == kind && header.bytes <= capacity &&
           os_parent_read(payload, header.bytes);
}

static void announce(Step step) {
    send_message(MESSAGE_STEP, &step, sizeof step);
}

static void report_start(Listing *listing, const Error *error) {
    if (error->cause != CAUSE_NONE) {
        send_message(MESSAGE_ERROR, error, sizeof *error);
    } else {
        for (size_t i = 0; i < listing->device_count; i++) {
            send_with_json(MESSAGE_DEVICE, &listing->devices[i], sizeof(Device), listing->devices[i].details);
        }
        send_with_json(MESSAGE_READY, listing, sizeof *listing, listing->host_facts);
    }
    listing_free(listing);
}

static void serve_orders(Driver *driver) {
    Mover *const mover = mover_create(driver, announce);
    Order *const order = allocate(1, sizeof *order);
    Sample *const sample = allocate(1, sizeof *sample);
    while (receive(MESSAGE_ORDER, order, sizeof *order)) {
        Error error = {0};
        if (mover_sample(mover, order, sample, &error)) {
            send_message(MESSAGE_SAMPLE, sample, SAMPLE_BYTES(order->flow_count));
        } else {
            send_message(MESSAGE_ERROR, &error, sizeof error);
        }
    }
    free(sample);
    free(order);
    mover_destroy(mover);
}

static void serve_api(const Backend *backend) {
    Host host;
    host_start(&host);
    Listing listing = {0};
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
    Listing listing = {0};
    Error error = {0};
    const bool started = nvml_start(&nvml, &error);
    if (started) {
        nvml_list(&nvml, &listing);
    }
    report_start(&listing, &error);
    PciAddress address;
    while (started && receive(MESSAGE_READ_VITALS, &address, sizeof address)) {
        const Vitals vitals = nvml_vitals(&nvml, &address);
        send_message(MESSAGE_VITALS, &vitals, sizeof vitals);
    }
}

static void serve_sensors(void) {
    Listing listing = {.host_facts = json_object()};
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
