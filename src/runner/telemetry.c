#include "runner/telemetry.h"

#include "inventory/inventory.h"
#include "inventory/nvml.h"
#include "model/result_lookup.h"
#include "os/system.h"

#include <math.h>
#include <stdlib.h>

/* Most GPUs update their power reading about this often. */
#define WATCH_INTERVAL_SECONDS 0.1
/* NVML averages utilisation over up to a second. */
#define PAST_LOAD_SECONDS 1.2
/* A job that has just ended also takes a few seconds to exit. */
#define IDLE_WAIT_SECONDS 5.0
#define IDLE_POLL_SECONDS 0.1
/* Longer than a change of clocks, which shows as a hardware slowdown. */
#define LASTING_SECONDS 0.04

static bool can_read(const WorkerHandle *nvml, const Device *device) {
    return nvml->is_ready && IS_KNOWN(device->status.index);
}

static Message request_for(MessageKind kind, const Device *device, uint32_t parts) {
    return message_new(kind, &gpu_reading_fields,
                       &(GpuReading){.gpu = device->id, .pci = device->pci, .parts = parts});
}

GpuReading telemetry_read(WorkerPool *pool, Report *report, const Device *device, uint32_t parts) {
    WorkerHandle *const nvml = pool_worker(pool, SOURCE_NVML, 0);
    GpuReading reading = {0};
    if (can_read(nvml, device)) {
        Message request = request_for(MESSAGE_READ, device, parts);
        if (pool_ask(pool, &nvml, &request, 1, 0, INFINITY) == NULL) {
            record_read_message(&gpu_reading_fields, &reading, nvml->answer.body, &(Error){0});
        }
    }
    /* The worker may also have failed earlier, while it was watching. */
    if (cause_is_fault(nvml->error.cause)) {
        source_fail(&report->sources[SOURCE_NVML], &nvml->error);
    }
    return reading;
}

/* Throttling comes and goes, so every reason that was seen is kept. */
static void note_throttling(WorkerPool *pool, Device *device, CountFact reasons) {
    DeviceStatus *const status = &device->status;
    ThrottleSample *const last = &pool->throttling[device->id.index];
    if (!IS_KNOWN(reasons)) {
        return;
    }
    status->throttle_reasons_loaded = count_fact(true, status->throttle_reasons_loaded.value | reasons.value);
    if (os_now() - last->time >= LASTING_SECONDS) {
        const uint64_t before = last->time > 0 ? last->reasons : status->throttle_reasons.value;
        status->throttle_reasons_lasting =
            count_fact(true, status->throttle_reasons_lasting.value | (before & reasons.value));
        *last = (ThrottleSample){os_now(), reasons.value};
    }
}

static void drop_every_other_point(Telemetry *telemetry) {
    FOR_EACH(field, telemetry_fields.fields, telemetry_fields.count) {
        if (field->count_offset != 0) {
            Series *const series = &FIELD_MEMBER(Series, telemetry, field->offset);
            series->count /= 2;
            for (size_t i = 0; i < series->count; i++) {
                series->values[i] = series->values[2 * i];
            }
        }
    }
}

void telemetry_note(WorkerPool *pool, Device *device, const DeviceStatus *later) {
    note_throttling(pool, device, later->throttle_reasons);
    status_update(&device->status, later);
}

void telemetry_record(TelemetryRecorder *recorder, Endpoint gpu, double seconds, const DeviceStatus *status,
                      const BurnResult *burn) {
    Report *const report = recorder->report;
    if (report_telemetry(report, gpu) == NULL) {
        APPEND_RECORD(report->telemetry, report->telemetry_count, telemetry_fields)->device = gpu;
    }
    Telemetry *const telemetry = report_telemetry(report, gpu);
    const uint64_t number = recorder->readings[gpu.index]++;
    uint64_t stride = 1;
    while (number >= stride * TELEMETRY_POINTS_MAX) {
        stride *= 2;
    }
    if (number % stride == 0) {
        if (telemetry->seconds.count == TELEMETRY_POINTS_MAX) {
            drop_every_other_point(telemetry);
        }
        telemetry_add(telemetry, seconds, status, burn);
    }
}

static void on_telemetry(void *context, json_t *body) {
    TelemetryRecorder *const recorder = context;
    GpuReading reading = {0};
    if (record_read_message(&gpu_reading_fields, &reading, body, &(Error){0}) &&
        reading.gpu.index < recorder->report->device_count) {
        recorder->first_time = recorder->report->telemetry_count == 0 ? reading.time : recorder->first_time;
        telemetry_record(recorder, reading.gpu, reading.time - recorder->first_time, &reading.status, NULL);
        telemetry_note(recorder->pool, report_device(recorder->report, reading.gpu), &reading.status);
    }
}

void telemetry_start(WorkerPool *pool, TelemetryRecorder *recorder) {
    WorkerHandle *const nvml = pool_worker(pool, SOURCE_NVML, 0);
    pool->on_telemetry = on_telemetry;
    pool->telemetry_context = recorder;
    FOR_EACH_DEVICE(device, recorder->report) {
        if (device->selected && can_read(nvml, device)) {
            /* Not the counters or the link, whose queries hold up the driver for longer. */
            Message request = request_for(MESSAGE_WATCH, device, STATUS_SENSORS);
            request.interval = WATCH_INTERVAL_SECONDS;
            nvml->is_watching = worker_send(nvml, &request);
        }
    }
}

void telemetry_stop(WorkerPool *pool) {
    WorkerHandle *const nvml = pool_worker(pool, SOURCE_NVML, 0);
    if (nvml->is_watching) {
        Message request = message_new(MESSAGE_STOP, NULL, NULL);
        worker_send(nvml, &request);
        nvml->is_watching = false;
    }
}

void telemetry_read_loaded_link(WorkerPool *pool, Report *report, Endpoint gpu) {
    Device *const device = report_device(report, gpu);
    PcieLinks *const links = &device->links.pcie;
    /* A card may take a moment to speed its link up, so one that is short of its maximum is read again. */
    if (links->maximum.generation == 0 || pcie_rate(links->loaded) >= pcie_rate(links->maximum)) {
        return;
    }
    const GpuReading reading = telemetry_read(pool, report, device, STATUS_LINK);
    note_throttling(pool, device, reading.status.throttle_reasons);
    const PcieLink link = reading.link.generation > 0 ? reading.link : pcie_current_link(&device->pci);
    if (!(pcie_rate(link) < pcie_rate(links->loaded)) && link.generation > 0) {
        links->loaded = link;
        pcie_note_loaded_bridges(device);
    }
}

void telemetry_read_gains(WorkerPool *pool, Report *report) {
    FOR_EACH_DEVICE(device, report) {
        if (device->selected) {
            const GpuReading now = telemetry_read(
                pool, report, device, STATUS_COUNTERS | (report->is_check ? STATUS_SENSORS : STATUS_LINK));
            telemetry_note(pool, device, &now.status);
            aer_read(device);
        }
    }
    report->watched_seconds = os_now() - pool->first_reading_time;
}

/* That worker ends after each reading. */
DeviceList *telemetry_read_system(WorkerPool *pool, Report *report) {
    DeviceList *const list = record_new(&device_list_fields);
    SourceState *const state = &report->sources[SOURCE_SYSTEM];
    if (!state->tried || state->cause != CAUSE_NONE) {
        return list;
    }
    WorkerHandle *const worker = pool_worker(pool, SOURCE_SYSTEM, 0);
    pool_close_worker(pool, worker);
    if (pool_launch(pool, worker) && pool_read_devices(pool, worker, list)) {
        inventory_update(list, report);
    } else if (cause_is_fault(worker->error.cause)) {
        source_fail(state, &worker->error);
    }
    return list;
}

static bool is_in_use(const Report *report, const Device *device) {
    return device->selected &&
           (gpu_is_busy(device) || (report->request.idle && gpu_compute_processes(device) > 0));
}

/* The load may be that of a program that has just ended, or of one in another container. */
static bool is_busy_with_no_process(const Report *report, const Device *device) {
    bool has_process = device->status.processes_state != FACT_KNOWN;
    FOR_EACH(process, device->status.processes, device->status.process_count) {
        has_process = has_process || process_holds_memory(process);
    }
    return is_in_use(report, device) && !has_process;
}

/* Returns whether the reading could be made. */
static bool read_use(WorkerPool *pool, Report *report, Device *device) {
    DeviceStatus *const status = &device->status;
    GpuReading reading = telemetry_read(pool, report, device, STATUS_USE);
    DeviceStatus *const now = &reading.status;
    now->utilization_percent =
        IS_KNOWN(status->index) ? now->utilization_percent : pcie_read_utilization(&device->pci);
    status->utilization_percent =
        IS_KNOWN(now->utilization_percent) ? now->utilization_percent : status->utilization_percent;
    /* The reading is of the whole card, which a MIG instance is not. */
    const bool has_processes = now->processes_state == FACT_KNOWN && !gpu_is_slice(device);
    if (has_processes) {
        GpuProcess *const earlier = status->processes;
        status->processes = now->processes;
        status->process_count = now->process_count;
        now->processes = earlier;
    }
    free(now->processes);
    return IS_KNOWN(now->utilization_percent) || has_processes;
}

static void wait_while(WorkerPool *pool, Report *report, bool (*holds)(const Report *, const Device *),
                       double seconds) {
    const double deadline = os_now() + MIN(seconds, pool->limits.step_seconds);
    pool->activity = label("waiting for a busy GPU");
    for (bool waiting = true; waiting && os_now() < deadline && !os_interrupted();) {
        waiting = false;
        FOR_EACH_DEVICE(device, report) {
            waiting |= holds(report, device) && read_use(pool, report, device) && holds(report, device);
        }
        os_sleep(waiting ? IDLE_POLL_SECONDS : 0);
    }
}

void telemetry_wait_until_idle(WorkerPool *pool, Report *report) {
    wait_while(pool, report, is_in_use, IDLE_WAIT_SECONDS);
}

void telemetry_wait_out_past_load(WorkerPool *pool, Report *report) {
    wait_while(pool, report, is_busy_with_no_process, PAST_LOAD_SECONDS);
}
