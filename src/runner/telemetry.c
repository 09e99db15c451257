#include "runner/telemetry.h"

#include "inventory/inventory.h"
#include "model/result_lookup.h"
#include "os/system.h"

#include <math.h>

/* Most GPUs update their power reading about this often. */
#define WATCH_INTERVAL_SECONDS 0.1
/* NVML averages utilisation over up to a second, and a job that has just ended takes a few to exit. */
#define IDLE_WAIT_SECONDS 5.0
#define IDLE_POLL_SECONDS 0.1

static bool can_read(const WorkerHandle *nvml, const Device *device) {
    return nvml->is_ready && IS_KNOWN(device->status.index);
}

static Message request_for(MessageKind kind, const Device *device) {
    return message_new(kind, &gpu_reading_fields, &(GpuReading){.gpu = device->id, .pci = device->pci});
}

/* A reading owns no memory. One that fails is left with every fact unread. */
static GpuReading read_gpu(WorkerPool *pool, Report *report, const Device *device) {
    WorkerHandle *const nvml = pool_worker(pool, SOURCE_NVML, 0);
    GpuReading reading = {0};
    if (can_read(nvml, device)) {
        Message request = request_for(MESSAGE_READ, device);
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
static void note_throttling(DeviceStatus *status, CountFact reasons) {
    if (IS_KNOWN(reasons)) {
        status->throttle_reasons_loaded =
            count_fact(true, status->throttle_reasons_loaded.value | reasons.value);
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

void telemetry_record(TelemetryRecorder *recorder, const GpuReading *reading) {
    Report *const report = recorder->report;
    recorder->first_time = report->telemetry_count == 0 ? reading->time : recorder->first_time;
    size_t index = 0;
    while (index < report->telemetry_count && !same_endpoint(report->telemetry[index].device, reading->gpu)) {
        index++;
    }
    if (index == report->telemetry_count) {
        APPEND_RECORD(report->telemetry, report->telemetry_count, telemetry_fields)->device = reading->gpu;
    }
    Telemetry *const telemetry = &report->telemetry[index];
    const uint64_t number = recorder->readings[reading->gpu.index]++;
    uint64_t stride = 1;
    while (number >= stride * TELEMETRY_POINTS_MAX) {
        stride *= 2;
    }
    if (number % stride == 0) {
        if (telemetry->seconds.count == TELEMETRY_POINTS_MAX) {
            drop_every_other_point(telemetry);
        }
        telemetry_add(telemetry, reading->time - recorder->first_time, &reading->status);
    }
}

static void on_telemetry(void *context, json_t *body) {
    TelemetryRecorder *const recorder = context;
    GpuReading reading = {0};
    if (record_read_message(&gpu_reading_fields, &reading, body, &(Error){0}) &&
        reading.gpu.index < recorder->report->device_count) {
        telemetry_record(recorder, &reading);
    }
}

void telemetry_start(WorkerPool *pool, TelemetryRecorder *recorder) {
    WorkerHandle *const nvml = pool_worker(pool, SOURCE_NVML, 0);
    pool->on_telemetry = on_telemetry;
    pool->telemetry_context = recorder;
    FOR_EACH_DEVICE(device, recorder->report) {
        if (device->selected && can_read(nvml, device)) {
            Message request = request_for(MESSAGE_WATCH, device);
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
    const GpuReading reading = read_gpu(pool, report, device);
    note_throttling(&device->status, reading.status.throttle_reasons);
    const PcieLink link = reading.link.generation > 0 ? reading.link : pcie_current_link(&device->pci);
    if (!(pcie_rate(link) < pcie_rate(links->loaded)) && link.generation > 0) {
        links->loaded = link;
        pcie_note_loaded_bridges(device);
    }
}

static void note_gain(CountFact *gain, CountFact before, CountFact now) {
    if (IS_KNOWN(before) && IS_KNOWN(now) && now.value >= before.value) {
        *gain = count_fact(true, now.value - before.value);
    }
}

void telemetry_read_gains(WorkerPool *pool, Report *report) {
    FOR_EACH_DEVICE(device, report) {
        if (device->selected) {
            DeviceStatus *const status = &device->status;
            const DeviceStatus now = read_gpu(pool, report, device).status;
            note_throttling(status, now.throttle_reasons);
            note_gain(&status->pcie_replays_gained, status->pcie_replays, now.pcie_replays);
            note_gain(&status->ecc_corrected_gained, status->ecc_corrected, now.ecc_corrected);
            note_gain(&status->ecc_uncorrected_gained, status->ecc_uncorrected, now.ecc_uncorrected);
        }
    }
}

void telemetry_wait_until_idle(WorkerPool *pool, Report *report) {
    const double deadline = os_now() + MIN(IDLE_WAIT_SECONDS, pool->limits.step_seconds);
    pool->activity = label("waiting for a busy GPU");
    for (bool waiting = true; waiting && os_now() < deadline;) {
        waiting = false;
        FOR_EACH_DEVICE(device, report) {
            const RealFact use = !device->selected || !gpu_is_busy(device) ? (RealFact){0}
                                 : IS_KNOWN(device->status.index)
                                     ? read_gpu(pool, report, device).status.utilization_percent
                                     : pcie_read_utilization(&device->pci);
            if (IS_KNOWN(use)) {
                device->status.utilization_percent = use;
                waiting = waiting || gpu_is_busy(device);
            }
        }
        os_sleep(waiting ? IDLE_POLL_SECONDS : 0);
    }
}
