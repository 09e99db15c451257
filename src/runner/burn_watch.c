#include "runner/burn_watch.h"

#include "inventory/inventory.h"
#include "inventory/nvml.h"
#include "os/system.h"

#include <math.h>

#define READING_SECONDS 1.0
/* Reading the kernel's log takes a process of its own. AMD's GPUs are read that way too, and so every second.
 */
#define SYSTEM_SECONDS 30.0
/* Half a step. The GPUs would run dry if reading took longer, so the rest wait for the next. */
#define READING_BUDGET_SECONDS 0.1
/* More than a GPU warms between two readings once its hardware has slowed it. */
#define SHUTDOWN_MARGIN_CELSIUS 3
/* For a GPU that does not say where it shuts down: no card is made to run this hot. */
#define HIGHEST_SHUTDOWN_CELSIUS 110

static double burn_clock(const Report *report) {
    double seconds = 0;
    FOR_EACH_RESULT(burn, report, as_burn) {
        seconds = fmax(seconds, burn->seconds);
    }
    return seconds;
}

static void note_reading(BurnWatch *watch, BurnResult *burn, const DeviceStatus *now) {
    Report *const report = watch->recorder->report;
    Device *const device = report_device(report, burn->device);
    const double seconds = burn_clock(report);
    telemetry_note(watch->recorder->pool, device, now);
    telemetry_record(watch->recorder, burn->device, watch->offset + seconds, now, burn);
    const RealFact shutdown = device->status.shutdown_celsius;
    const double limit =
        (IS_KNOWN(shutdown) ? shutdown.value : HIGHEST_SHUTDOWN_CELSIUS) - SHUTDOWN_MARGIN_CELSIUS;
    const RealFact celsius = now->temperature_celsius;
    if (IS_KNOWN(celsius) && !celsius.implausible && celsius.value >= limit && result_is_ok(burn) &&
        !(burn->stopped_celsius > 0)) {
        burn->stopped_celsius = celsius.value;
    }
    watch->due[burn->device.index] = floor(seconds / READING_SECONDS + 1) * READING_SECONDS;
}

static void read_system(BurnWatch *watch) {
    Report *const report = watch->recorder->report;
    DeviceList *const list = telemetry_read_system(watch->recorder->pool, report);
    bool has_gpus = false;
    FOR_EACH_RESULT(burn, report, as_burn) {
        FOR_EACH(gpu, list->devices, list->device_count) {
            if (pci_same_device(&gpu->pci, &report_device(report, burn->device)->pci)) {
                note_reading(watch, burn, &gpu->status);
                has_gpus = true;
            }
        }
    }
    record_delete(&device_list_fields, list);
    watch->system_due = burn_clock(report) + (has_gpus ? READING_SECONDS : SYSTEM_SECONDS);
}

static void read_gpus(BurnWatch *watch, double budget) {
    WorkerPool *const pool = watch->recorder->pool;
    Report *const report = watch->recorder->report;
    const double seconds = burn_clock(report);
    const double deadline = os_now() + budget;
    if (seconds >= watch->system_due) {
        read_system(watch);
    }
    for (size_t i = 0; i < report->result_count && os_now() < deadline; i++) {
        BurnResult *const burn = as_burn(report->results[watch->next++ % report->result_count]);
        if (burn != NULL && seconds >= watch->due[burn->device.index]) {
            Device *const device = report_device(report, burn->device);
            const GpuReading reading = telemetry_read(pool, report, device, STATUS_SENSORS | STATUS_COUNTERS);
            note_reading(watch, burn, &reading.status);
            aer_read(device);
        }
    }
    report->watched_seconds = os_now() - pool->first_reading_time;
}

static void after_step(void *context) {
    BurnWatch *const watch = context;
    Report *const report = watch->recorder->report;
    const RunLimits *const limits = &watch->recorder->pool->limits;
    if (os_interrupted()) {
        return;
    }
    read_gpus(watch, READING_BUDGET_SECONDS);
    if (limits->show_burn != NULL && os_now() - watch->shown >= READING_SECONDS) {
        watch->shown = os_now();
        bool has_figures = true;
        FOR_EACH_RESULT(burn, report, as_burn) {
            result_summarise(&burn->base);
            has_figures = has_figures && (burn->base.sample_count > 0 || !result_is_ok(burn));
        }
        limits->show_burn(limits->context, report, has_figures);
    }
}

void burn_watch_start(BurnWatch *watch, TelemetryRecorder *recorder) {
    *watch = (BurnWatch){.recorder = recorder};
    /* Readings that are still on their way from before have another clock. */
    recorder->pool->on_telemetry = NULL;
    FOR_EACH(telemetry, recorder->report->telemetry, recorder->report->telemetry_count) {
        watch->offset = fmax(watch->offset, series_highest(&telemetry->seconds));
    }
    recorder->report->burn_offset_seconds = watch->offset;
    read_gpus(watch, INFINITY);
    recorder->pool->after_run = after_step;
    recorder->pool->after_run_context = watch;
}

void burn_watch_stop(const BurnWatch *watch) {
    watch->recorder->pool->after_run = NULL;
}
