#include "runner/telemetry.h"

#include "health/judge.h"
#include "inventory/pcie.h"
#include "os/system.h"

/* NVML averages utilisation over up to a second, and a job that has just ended takes a few to let go. */
#define IDLE_PATIENCE_SECONDS 5.0
#define IDLE_POLL_SECONDS 0.1

static bool read_vitals(Session *session, const Device *device, Vitals *vitals) {
    WorkerHandle *const nvml = &session->workers[SOURCE_NVML];
    Error error = {0};
    if (!nvml->ready || json_object_get(device->details, "nvml") == NULL) {
        return false;
    }
    const bool ok = worker_read_vitals(nvml, &device->pci, vitals, &error);
    if (cause_is_fault(error.cause)) {
        session->report->sources[SOURCE_NVML].error = error;
    }
    return ok;
}

/* Throttling comes and goes, so every reason that was seen is kept. */
static void note_throttling(json_t *nvml, int64_t reasons) {
    if (reasons != UNREAD) {
        json_put_integer(nvml, "throttle_reasons_loaded",
                         reasons | json_get_integer(nvml, "throttle_reasons_loaded"));
    }
}

void vitals_read_loaded(Session *session, End end) {
    Device *const device = &session->report->devices[end];
    Links *const links = &device->links;
    /* A card may take a moment to speed its link up, so one that is short of its maximum is read again. */
    if (links->maximum.generation == 0 || pcie_rate(links->loaded) >= pcie_rate(links->maximum)) {
        return;
    }
    Vitals vitals = {0};
    if (read_vitals(session, device, &vitals)) {
        note_throttling(json_object_get(device->details, "nvml"), vitals.throttle_reasons);
    }
    const PcieLink link = vitals.link.generation > 0 ? vitals.link : pcie_current_link(&device->pci);
    if (!(pcie_rate(link) < pcie_rate(links->loaded)) && link.generation > 0) {
        links->loaded = link;
        pcie_note_loaded_bridges(device);
    }
}

static void note_gain(json_t *nvml, const char *key, int64_t now) {
    const json_t *const before = json_object_get(nvml, key);
    if (json_is_integer(before) && now >= json_integer_value(before)) {
        json_put_integer(nvml, label("%s_gained", key).text, now - json_integer_value(before));
    }
}

void vitals_read_gains(Session *session) {
    for (size_t i = 0; i < session->report->device_count; i++) {
        const Device *const device = &session->report->devices[i];
        Vitals vitals;
        if (device->selected && read_vitals(session, device, &vitals)) {
            json_t *const nvml = json_object_get(device->details, "nvml");
            note_throttling(nvml, vitals.throttle_reasons);
            note_gain(nvml, "pcie_replays", vitals.replays);
            note_gain(nvml, "ecc_corrected", vitals.ecc_corrected);
            note_gain(nvml, "ecc_uncorrected", vitals.ecc_uncorrected);
        }
    }
}

void vitals_wait_until_idle(Session *session) {
    const double deadline = os_now() + MIN(IDLE_PATIENCE_SECONDS, session->watch.step_seconds);
    session->workers[SOURCE_NVML].activity = label("waiting for a busy GPU");
    for (bool waiting = true; waiting && os_now() < deadline;) {
        waiting = false;
        for (size_t i = 0; i < session->report->device_count; i++) {
            const Device *const device = &session->report->devices[i];
            Vitals vitals;
            if (device->selected && gpu_is_busy(device) && read_vitals(session, device, &vitals) &&
                vitals.utilization != UNREAD) {
                json_put_real(json_object_get(device->details, "nvml"), "utilization_percent",
                              (double)vitals.utilization);
                waiting = waiting || gpu_is_busy(device);
            }
        }
        os_sleep(waiting ? IDLE_POLL_SECONDS : 0);
    }
    session->workers[SOURCE_NVML].activity = label("reading the links");
}
