/* Checks that the drivers started, and that the GPUs are there and free. */
#include "health/causes.h"
#include "health/check.h"

#include <string.h>

/* The API that `check` prefers, and whose error says why no GPU was found. */
#define FIRST_API ((Source)0)

static FindingCode code_for_broken(const Report *report, Source source) {
    if (source >= API_COUNT) {
        return source == SOURCE_NVML ? FINDING_NVML_BROKEN : FINDING_SENSORS_UNREAD;
    }
    const SourceState *const first = &report->sources[FIRST_API];
    const bool is_spare = source == API_VULKAN && report->is_check && !report->sources[source].required &&
                          first->tried && first->cause == CAUSE_NONE;
    return is_spare ? FINDING_VULKAN_BROKEN : FINDING_DRIVER_BROKEN;
}

const char *check_drivers(CheckContext *context) {
    static const FindingCode codes[CAUSE_COUNT] = {[CAUSE_UNSUPPORTED] = FINDING_API_MISSING,
                                                   [CAUSE_NO_ROOM] = FINDING_NO_ROOM,
                                                   [CAUSE_NO_WORKER] = FINDING_NO_WORKER,
                                                   [CAUSE_BUSY] = FINDING_BUSY,
                                                   [CAUSE_STOPPED] = FINDING_STOPPED};
    Report *const report = context->report;
    bool tried = false;
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        const SourceState *const state = &report->sources[source];
        tried = tried || state->tried;
        if (cause_is_fault(state->cause)) {
            advise_on_error(report_add_finding(report, code_for_broken(report, source), HOST, HOST,
                                               "%s is installed but does not work: %s.", source_title(source),
                                               state->reason),
                            source, state->error_code);
        } else if (state->cause != CAUSE_NONE &&
                   (source < API_COUNT || state->cause == CAUSE_NO_WORKER || report->request.passive) &&
                   (state->cause != CAUSE_UNSUPPORTED || state->required)) {
            report_add_finding(report, codes[state->cause], HOST, HOST, "%s could not be used: %s.",
                               source_title(source), state->reason);
        }
    }
    for (size_t i = 0; i < json_array_size(report->unknown_sources); i++) {
        const json_t *const source = json_array_get(report->unknown_sources, i);
        if (strcmp(json_get_text(source, "status"), "broken") == 0 &&
            json_is_true(json_object_get(source, "required"))) {
            report_add_finding(report, FINDING_DRIVER_BROKEN, HOST, HOST,
                               "%s is installed but does not work: %s.", json_get_text(source, "name"),
                               json_get_text(source, "reason"));
        }
    }
    return tried ? NULL : "another tool made this output";
}

static const char *measured_instead(const Report *report) {
    bool directly = false;
    bool through_software = false;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        directly |= result_is_ok(transfer) && transfer->path.mode.api == API_CPU;
        through_software |= result_is_ok(transfer) && transfer->path.mode.api != API_CPU;
    }
    return !through_software ? (directly ? ", so only host memory was measured" : "")
           : directly        ? ", so only host memory, directly and through a software device, was measured"
                             : ", so only host memory, through a software device, was measured";
}

static void report_no_gpu(const CheckContext *context) {
    Report *const report = context->report;
    const Source source = report->request.passive ? SOURCE_NVML : FIRST_API;
    const SourceState *const first = &report->sources[source];
    if (!report->is_check && !(report->sources[SOURCE_NVML].tried && context->transfer_count > 0)) {
        return;
    }
    const bool has_reason = report->is_check ? first->cause != CAUSE_NONE : first->error_code != 0;
    advise_on_error(report_add_finding(report, FINDING_NO_GPU, HOST, HOST, "No GPU was found%s%s%s.",
                                       report->is_check ? "" : measured_instead(report),
                                       has_reason ? label("; %s: ", source_title(source)).text : "",
                                       has_reason ? first->reason : ""),
                    source, first->error_code);
}

const char *check_gpus_present(CheckContext *context) {
    Report *const report = context->report;
    const bool has_gpu = report_has_gpu(report);
    if (!has_gpu && report_exit_code(report) == EXIT_OK && !report_is_imported(report)) {
        report_no_gpu(context);
    }
    FOR_EACH(index, report->host.lost_gpus, report->host.lost_gpu_count) {
        report_add_finding(
            report, FINDING_GPU_LOST, HOST, HOST,
            "The GPU with nvidia-smi index %u does not answer; it has most likely fallen off the bus.",
            *index);
    }
    return has_gpu ? NULL : "there is no GPU";
}

const char *check_gpu_idle(CheckContext *context) {
    const Device *const device = context->device;
    if (context->report->request.passive || report_is_imported(context->report)) {
        return NOT_APPLICABLE;
    }
    if (gpu_is_busy(device)) {
        add_gpu_finding(context, FINDING_GPU_IN_USE, " was %.0f%% busy with other work.",
                        device->status.utilization_percent.value);
    }
    return device->software                               ? NOT_APPLICABLE
           : IS_KNOWN(device->status.utilization_percent) ? NULL
                                                          : "its load could not be read";
}
