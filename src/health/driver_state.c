/* Checks what NVIDIA's driver says that a GPU needs, and whether it has joined its NVLink switches. */
#include "health/check.h"
#include "model/multicast_result.h"

#include <inttypes.h>

const char *check_recovery_action(CheckContext *context) {
    const DeviceStatus *const status = &context->device->status;
    /* An output's own words for it have their finding already. */
    if (status->lost && !report_is_imported(context->report)) {
        add_gpu_finding(context, FINDING_GPU_LOST,
                        " no longer answers; it has most likely fallen off the bus.");
    }
    if (status->recovery_action.value > 0) {
        add_gpu_finding(context, FINDING_RECOVERY_NEEDED, ": the driver asks for %s.",
                        describe_recovery(status->recovery_action.value));
    }
    return !context->device->nvidia            ? NOT_APPLICABLE
           : IS_KNOWN(status->recovery_action) ? NULL
                                               : why_unread(context);
}

/* A field of NVML's health mask, and the range of its values that is bad. */
typedef struct {
    uint32_t shift, bits, least, most;
    FindingCode code;
    const char *what;
} FabricHealthField;

static const FabricHealthField health_fields[] = {
    {0, 2, 1, 1, FINDING_FABRIC_FAILED, "reduced bandwidth"},
    {2, 2, 1, 1, FINDING_FABRIC_FAILED, "a route that is being recovered"},
    {4, 2, 1, 1, FINDING_FABRIC_FAILED, "an unhealthy route"},
    {6, 2, 1, 1, FINDING_FABRIC_FAILED, "an access that timed out"},
    {8, 4, 2, 15, FINDING_FABRIC_FAILED, "a wrong configuration"},
    {12, 2, 2, 2, FINDING_FABRIC_WAITING, "no partition for it"},
    {14, 2, 2, 2, FINDING_FABRIC_WAITING, "no connection to its manager"},
};

const char *check_fabric(CheckContext *context) {
    const Device *const device = context->device;
    const FabricStatus *const fabric = &device->status.fabric;
    if (!IS_KNOWN(fabric->state)) {
        return reaches_nvlink_switch(&device->links) ? why_unread(context) : NOT_APPLICABLE;
    }
    if (fabric->state.value == FABRIC_ABSENT) {
        return NOT_APPLICABLE;
    }
    if (fabric->state.value == FABRIC_NOT_STARTED) {
        add_gpu_finding(context, FINDING_FABRIC_FAILED, " has not begun to join the NVLink fabric.");
    } else if (fabric->state.value == FABRIC_STARTING) {
        add_gpu_finding(context, FINDING_FABRIC_WAITING, " is still joining the NVLink fabric.");
    } else if (fabric->status.value != 0) {
        add_gpu_finding(context, FINDING_FABRIC_FAILED,
                        " failed to join the NVLink fabric (NVML error %" PRIu64 ").", fabric->status.value);
    }
    FOR_EACH(field, health_fields, COUNT_OF(health_fields)) {
        const uint64_t value = fabric->health.value >> field->shift & (BIT(field->bits) - 1);
        if (value >= field->least && value <= field->most) {
            add_gpu_finding(context, field->code, ": the NVLink fabric reports %s.", field->what);
        }
    }
    return NULL;
}

/* Any GPU or switch may be the cause, so the finding names none. */
const char *check_multicast(CheckContext *context) {
    FOR_EACH_RESULT(multicast, context->report, as_multicast) {
        Result *const result = &multicast->base;
        /* A GPU that would not open has a finding of its own. */
        bool has_other_fault = false;
        FOR_EACH(gpu, context->gpus, context->report->device_count) {
            has_other_fault |= gpu->has_fault && !gpu->has_figure;
        }
        result->explained = result->cause == CAUSE_FAILED || has_other_fault || result->cause == CAUSE_BUSY;
        if (result->cause == CAUSE_FAILED && !has_other_fault) {
            report_add_finding(context->report, FINDING_MULTICAST_FAILED, HOST, HOST,
                               "Multicast memory could not be bound on %u GPUs: %s.", multicast->gpus,
                               result->reason);
        }
        return result_is_ok(result) ? NULL : result->reason;
    }
    return NOT_APPLICABLE;
}
