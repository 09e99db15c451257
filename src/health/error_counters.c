/* Checks the errors that a GPU and its links have counted, above all during the run. */
#include "health/check.h"

#include <inttypes.h>
#include <math.h>

static uint64_t rising_bar(const Report *report, uint64_t each_minute) {
    return each_minute * (uint64_t)fmin(fmax(1, report->watched_seconds / 60), GIGA);
}

static void check_gain(CheckContext *context, CountFact gained, uint64_t least, FindingCode code,
                       const char *what) {
    if (gained.value >= least) {
        add_gpu_finding(context, code, " counted %" PRIu64 " %s during the run.", gained.value, what);
    }
}

const char *check_error_counters(CheckContext *context) {
    const Report *const report = context->report;
    const DeviceStatus *const status = &context->device->status;
    check_gain(context, status->ecc_corrected_gained, rising_bar(report, RISING_ERRORS),
               FINDING_ERRORS_RISING, "corrected ECC errors");
    check_gain(context, status->pcie_replays_gained,
               1 + link_error_allowance(report, context->device->links.pcie.maximum), FINDING_ERRORS_RISING,
               "PCIe replays");
    return IS_KNOWN(status->ecc_corrected_gained) || IS_KNOWN(status->pcie_replays_gained)
               ? NULL
               : why_unread(context);
}

/* An output has one reading of each counter, so only its size can tell. */
static const char *check_nvlink_history(CheckContext *context) {
    const NvlinkErrors *const errors = &context->device->status.nvlink_errors;
    const CountFact recoveries = errors->recoveries.total;
    const CountFact replays = errors->replays.total;
    const CountFact crc = errors->crc.total;
    if (recoveries.value > 0 || replays.value >= OLD_NVLINK_REPLAYS || crc.value >= OLD_ERRORS) {
        add_gpu_finding(context, FINDING_NVLINK_HISTORY,
                        " has counted errors on its NVLinks: recoveries %" PRIu64 ", replays %" PRIu64
                        ", bad packets %" PRIu64 ".",
                        recoveries.value, replays.value, crc.value);
    }
    return IS_KNOWN(recoveries) || IS_KNOWN(replays) || IS_KNOWN(crc) ? NULL : NOT_SHOWN;
}

const char *check_nvlink_errors(CheckContext *context) {
    const Report *const report = context->report;
    const NvlinkErrors *const errors = &context->device->status.nvlink_errors;
    const uint64_t failed = errors->failed_recoveries.total.value + errors->failed_recoveries.gained.value;
    if (failed > 0) {
        add_gpu_finding(context, FINDING_NVLINK_ERRORS,
                        " has had an NVLink fail to recover %" PRIu64 " time%s.", failed, plural(failed));
    } else {
        check_gain(context, errors->recoveries.gained, 1, FINDING_NVLINK_ERRORS,
                   "NVLink recoveries or uncorrected errors");
    }
    check_gain(context, errors->replays.gained, rising_bar(report, 1), FINDING_ERRORS_RISING,
               "NVLink replays");
    check_gain(context, errors->crc.gained, rising_bar(report, RISING_ERRORS), FINDING_ERRORS_RISING,
               "NVLink CRC errors");
    if (report_is_imported(report)) {
        return check_nvlink_history(context);
    }
    return active_nvlinks(&context->device->links) == 0 ? NOT_APPLICABLE
           : IS_KNOWN(errors->recoveries.gained)        ? NULL
                                                        : why_unread(context);
}

/* Reports the gravest that one end of a link has counted. Returns whether it has counters. */
static bool check_link_end(CheckContext *context, const PcieErrors *errors, PcieLink link, Label where) {
    const uint64_t fatal = errors->fatal.total.value + errors->fatal.gained.value;
    const struct {
        uint64_t count, least;
        FindingCode code;
        const char *kind, *when;
    } grades[] = {
        {fatal, 1, FINDING_PCIE_FATAL, "fatal", "since the system started"},
        {errors->nonfatal.gained.value, 1, FINDING_PCIE_FATAL, "uncorrected", "during the run"},
        {errors->nonfatal.total.value, 1, FINDING_PCIE_ERRORS, "uncorrected", "before the run"},
        {errors->correctable.gained.value, 1 + link_error_allowance(context->report, link),
         FINDING_PCIE_ERRORS, "corrected", "during the run"},
        {errors->correctable.total.value, OLD_ERRORS, FINDING_OLD_ERRORS, "corrected", "before the run"}};
    FOR_EACH(grade, grades, COUNT_OF(grades)) {
        if (grade->count >= grade->least) {
            add_gpu_finding(context, grade->code, "%s counted %" PRIu64 " %s PCIe error%s %s.", where.text,
                            grade->count, grade->kind, plural(grade->count), grade->when);
            break;
        }
    }
    return IS_KNOWN(errors->fatal.total);
}

const char *check_pcie_errors(CheckContext *context) {
    const Links *const links = &context->device->links;
    bool any = check_link_end(context, &links->aer, links->pcie.maximum, (Label){{0}});
    FOR_EACH(bridge, links->bridges, links->bridge_count) {
        any |= check_link_end(context, &bridge->aer, bridge->maximum,
                              label(": bridge %s above it", bridge->pci.text));
    }
    const uint64_t replays = context->device->status.pcie_replays.value;
    if (report_is_imported(context->report) && replays >= OLD_PCIE_REPLAYS) {
        add_gpu_finding(context, FINDING_PCIE_ERRORS,
                        " has counted %" PRIu64 " PCIe replays since its reset.", replays);
    }
    return any                                   ? NULL
           : report_is_imported(context->report) ? why_unread(context)
                                                 : "the kernel does not count them here";
}
