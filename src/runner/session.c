#include "runner/session.h"

#include "inventory/inventory.h"
#include "inventory/platform.h"

void session_open(Session *session, Report *report, uint32_t sources, RunLimits watch) {
    *session = (Session){.report = report, .watch = watch};
    const bool wants_gpus = (sources & (BIT(API_CPU) - 1)) != 0;
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        WorkerHandle *const worker = &session->workers[source];
        *worker =
            (WorkerHandle){.source = source, .watch = &session->watch, .activity = label("starting drivers")};
        report->sources[source].tried = source == SOURCE_NVML ? wants_gpus : (sources & BIT(source)) != 0;
        if (report->sources[source].tried) {
            worker_launch(worker, &report->sources[source].error);
        }
    }

    Topology topology;
    topology_load(&topology);
    session->shape = topology.shape;
    platform_describe(&topology, report);
    topology_free(&topology);

    DeviceList listings[SOURCE_COUNT] = {0};
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        SourceState *const state = &report->sources[source];
        if (session->workers[source].child != NULL &&
            worker_read_listing(&session->workers[source], &listings[source], &state->error)) {
            TEXT_SET(state->version, "%s", listings[source].version);
            report->confidential |= listings[source].confidential;
            json_object_update(report->host, listings[source].host_facts);
        }
    }
    inventory_merge(listings, report);
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        device_list_free(&listings[source]);
    }
}

void session_close(Session *session) {
    /* Each driver takes a while to shut down, so they do it side by side. */
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        if (session->workers[source].child != NULL) {
            os_child_close_input(session->workers[source].child);
        }
    }
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        worker_close(&session->workers[source]);
    }
}
