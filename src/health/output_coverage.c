#include "health/output_coverage.h"

#include <string.h>

/* The checks whose pass says something of the hardware. A log without errors may be any excerpt. */
static const char *const reading_checks[] = {"ecc",         "memory-repairs",  "sram", "slowdown",
                                             "temperature", "recovery-action", NULL};
static const char *const link_checks[] = {"pcie-link", "nvlinks", "nvlink-errors", "nics", NULL};
static const char *const rate_checks[] = {"memory-rate",      "peer-rates", "minimum-rates",
                                          "collective-rates", "rdma-rates", NULL};

static const CheckRecord *find_check(const Report *report, const char *name, bool was_made) {
    FOR_EACH(record, report->checks, report->check_count) {
        if (strcmp(record->name, name) == 0 && (record->outcome != OUTCOME_SKIPPED) == was_made) {
            return record;
        }
    }
    return NULL;
}

static bool any_was_made(const Report *report, const char *const *names) {
    while (*names != NULL && find_check(report, *names, true) == NULL) {
        names++;
    }
    return *names != NULL;
}

typedef struct {
    bool readings, links, log, rates;
} Shown;

static Shown find_shown(const Report *report) {
    Shown shown = {any_was_made(report, reading_checks), find_check(report, "pcie-link", true) != NULL,
                   report->kernel_log.state == FACT_KNOWN, any_was_made(report, rate_checks)};
    FOR_EACH_DEVICE(device, report) {
        shown.rates |= !device->integrated && (judged_copy(report, HOST, device->id) != NULL ||
                                               judged_copy(report, device->id, HOST) != NULL);
    }
    FOR_EACH(message, report->tool_messages, report->tool_message_count) {
        shown.rates |= message->finding[0] == '\0';
    }
    return shown;
}

/* Whether nvidia-smi may have something to say of this machine. */
static bool may_have_nvidia(const Report *report) {
    bool any = report->device_count == 0 && report->nic_count == 0;
    FOR_EACH_DEVICE(device, report) {
        any |= device->nvidia && !device->integrated;
    }
    return any;
}

/* The one command that would add most, given what was found. */
static const char *next_command(const Report *report, Shown shown) {
    const CheckRecord *const collectives = find_check(report, "collective-rates", false);
    const bool lacks_nics = find_check(report, "rdma-rates", false) != NULL ||
                            (collectives != NULL && strstr(collectives->reason, "NICs") != NULL) ||
                            (has_finding(report, FINDING_NCCL_SOCKETS) && report->nic_count == 0);
    const bool has_slow_link =
        has_finding(report, FINDING_HOST_LINK_LOW) || has_finding(report, FINDING_ODD_ONE_OUT);
    const bool has_error = report_exit_code(report) == EXIT_BROKEN || has_finding(report, FINDING_GPU_LOST) ||
                           has_finding(report, FINDING_TOOL_FAILED) ||
                           has_finding(report, FINDING_SENSOR_ERROR);
    return has_error && !shown.log ? "sudo dmesg -T"
           : lacks_nics            ? "ibstat"
           : collectives != NULL   ? "NCCL_DEBUG=INFO all_reduce_perf -b 128M -e 8G -f 2"
           : has_finding(report, FINDING_PCIE_DOUBT) || (has_slow_link && !shown.links) ? "sudo lspci -vv"
           : !may_have_nvidia(report)                                                   ? "busmeter check"
           : !shown.readings                                                            ? "nvidia-smi -q"
           : !shown.log                                                                 ? "sudo dmesg -T"
                                                                                        : "busmeter check";
}

static void advise(Finding *finding, const char *command) {
    text_assign(&finding->advice,
                strcmp(command, "busmeter check") == 0 ? "Run %s on the machine." : "Add the output of: %s",
                command);
}

static bool has_copy_without_standard(const Report *report, const Device *device) {
    const GpuModel *const model = gpu_model_of(device);
    bool has_copy = false;
    FOR_EACH_ON_PATH(copy, report, device->id, device->id) {
        has_copy |= result_is_ok(copy) && path_is_plain_copy(&copy->path);
    }
    return has_copy && endpoint_is_judged(report, device->id) && !gpu_is_slice(device) &&
           !(device->memory_limit > 0) && (model == NULL || !(model->memory_rate > 0)) &&
           !(report->request.floors.of[PATH_WITHIN_GPU] > 0);
}

/* GPUs that are equally slow pass a comparison with each other. */
static void note_unjudged_memory(const Report *report, Finding *finding) {
    const Device *first = NULL;
    size_t count = 0;
    FOR_EACH_DEVICE(device, report) {
        if (has_copy_without_standard(report, device) && count++ == 0) {
            first = device;
        }
    }
    if (first != NULL) {
        text_extend(&finding->message,
                    " The rate within %s%s could not be held against what the memory should reach, since %s.",
                    endpoint_name(first->id).text, count > 1 ? label(" and %zu more", count - 1).text : "",
                    strcmp(first->name, UNKNOWN_GPU) == 0 ? "the output names no model"
                                                          : "that is not known for this model");
    }
}

static void note_missing(Report *report, Shown shown, const char *command) {
    const char *missing[4];
    size_t count = 0;
    const struct {
        bool is_shown;
        const char *what;
    } parts[] = {{shown.readings, "the GPUs' error counts and temperatures"},
                 {shown.log, "the kernel's log"},
                 {shown.rates, "the rates under load"},
                 {false, "whether all of GPU memory is sound"}};
    FOR_EACH(part, parts, COUNT_OF(parts)) {
        missing[count] = part->what;
        count += !part->is_shown;
    }
    Finding *const finding =
        report_add_finding(report, FINDING_NOT_SHOWN, HOST, HOST, "The output does not show");
    for (size_t i = 0; i < count; i++) {
        text_extend(&finding->message, "%s %s", i == 0 ? "" : i + 1 == count ? ", or" : ",", missing[i]);
    }
    text_extend(&finding->message, ".");
    note_unjudged_memory(report, finding);
    advise(finding, command);
}

void check_output_coverage(const CheckContext *context) {
    Report *const report = context->report;
    const Shown shown = find_shown(report);
    const char *const command = next_command(report, shown);
    const CheckRecord *unjudged = find_check(report, "collective-rates", false);
    unjudged = unjudged != NULL ? unjudged : find_check(report, "rdma-rates", false);
    const bool would_pass = report_verdict(report) == VERDICT_PASS;
    if (would_pass && unjudged != NULL) {
        advise(report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                                  "The check %s could not be made: %s.", unjudged->name, unjudged->reason),
               command);
    } else if (would_pass && !shown.readings && !shown.rates && !any_was_made(report, link_checks)) {
        advise(report_add_finding(report, FINDING_NOTHING_MEASURED, HOST, HOST,
                                  "The output of %s shows no fault, but %s.", report->origin,
                                  context->transfer_count > 0
                                      ? "only large copies of pinned memory over a link can be judged"
                                      : "holds no figure or reading that could show a machine to be sound"),
               command);
    } else {
        note_missing(report, shown, command);
    }
}
