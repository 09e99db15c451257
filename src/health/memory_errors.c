/* Checks the errors that a GPU has found in its own memory, and its repairs of them. */
#include "health/check.h"

#include <inttypes.h>

/* Most desktop cards have no ECC, and so nothing to say of it. */
static const char *why_no_ecc(const CheckContext *context) {
    const Device *const device = context->device;
    return gpu_market(device) != MARKET_DATA_CENTRE && !device->status.ecc.value ? NOT_APPLICABLE
           : IS_KNOWN(device->status.ecc) && !device->status.ecc.value           ? "ECC is off"
                                                                                 : why_unread(context);
}

const char *check_ecc(CheckContext *context) {
    const DeviceStatus *const status = &context->device->status;
    const uint64_t before = status->ecc_uncorrected.value;
    const uint64_t gained = status->ecc_uncorrected_gained.value;
    if (gained > 0) {
        add_gpu_finding(context, FINDING_ECC_UNCORRECTED,
                        " counted %" PRIu64 " uncorrected ECC error%s during the run%s.", gained,
                        plural(gained), before > 0 ? label(", and %" PRIu64 " before it", before).text : "");
    } else if (before > 0) {
        add_gpu_finding(context, FINDING_ECC_UNCORRECTED,
                        " has had %" PRIu64 " uncorrected ECC error%s since its driver loaded.", before,
                        plural(before));
    }
    if (status->ecc_deferred.value > 0) {
        add_gpu_finding(context, FINDING_ECC_DEFERRED, " has %" PRIu64 " deferred memory error%s.",
                        status->ecc_deferred.value, plural(status->ecc_deferred.value));
    }
    return IS_KNOWN(status->ecc_uncorrected) ? NULL : why_no_ecc(context);
}

const char *check_memory_repairs(CheckContext *context) {
    const MemoryRepairs *const repairs = &context->device->status.repairs;
    const char *const unit = IS_KNOWN(repairs->retired_pages) ? "page" : "row";
    if (repairs->failed.value) {
        add_gpu_finding(context, FINDING_REPAIR_FAILED, " could not replace a bad %s of memory.", unit);
    } else if (context->device->nvidia && repairs->retired_pages.value >= RETIRED_PAGES_MAX) {
        add_gpu_finding(context, FINDING_REPAIR_FAILED,
                        " has retired %" PRIu64 " pages of memory, and can retire no more.",
                        repairs->retired_pages.value);
    }
    if (repairs->pending.value) {
        add_gpu_finding(context, FINDING_REPAIR_PENDING, " has a bad %s of memory that waits to be replaced.",
                        unit);
    }
    return IS_KNOWN(repairs->pending) ? NULL : why_no_ecc(context);
}

const char *check_sram(CheckContext *context) {
    const DeviceStatus *const status = &context->device->status;
    if (status->sram_threshold_exceeded.value) {
        add_gpu_finding(context, FINDING_SRAM_THRESHOLD,
                        " has passed its threshold of uncorrected SRAM errors.");
    }
    /* Cards that retire pages are older than the threshold. */
    return IS_KNOWN(status->sram_threshold_exceeded)                             ? NULL
           : !context->device->nvidia || IS_KNOWN(status->repairs.retired_pages) ? NOT_APPLICABLE
           : status->sram_needs_root && status->ecc.value                        ? "reading it needs root"
                                                                                 : why_no_ecc(context);
}
