/* The readings by which NVML tells of a sick GPU. One that is absent or absurd is marked unsupported. */
#include "inventory/nvml_library.h"

#include <math.h>

/* No card slows or shuts down outside this range. */
#define LEAST_THRESHOLD_CELSIUS 50
#define MOST_THRESHOLD_CELSIUS 150
/* NVIDIA has defined eight, so a much higher number is no action. */
#define RECOVERY_ACTION_MAX 63

double nvml_field_number(const nvmlFieldValue_t *field) {
    if (field->nvmlReturn != NVML_SUCCESS) {
        return NAN;
    }
    switch (field->valueType) {
    case NVML_VALUE_TYPE_UNSIGNED_INT:
        return field->value.uiVal;
    case NVML_VALUE_TYPE_SIGNED_INT:
        return field->value.siVal;
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
        return (double)field->value.ulVal;
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
        return (double)(int64_t)field->value.ullVal;
    default:
        return NAN;
    }
}

double nvml_read_field(const Nvml *nvml, nvmlDevice_t handle, uint32_t id, uint32_t scope) {
    nvmlFieldValue_t field = {.fieldId = id, .scopeId = scope};
    return NVML_READ(nvmlDeviceGetFieldValues, handle, 1, &field) ? nvml_field_number(&field) : NAN;
}

static CountFact read_count(const Nvml *nvml, nvmlDevice_t handle, uint32_t id) {
    return count_of_reading(nvml_read_field(nvml, handle, id, 0));
}

static void read_repairs(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status) {
    MemoryRepairs *const repairs = &status->repairs;
    unsigned int correctable = 0;
    unsigned int uncorrectable = 0;
    unsigned int pending = 0;
    unsigned int failed = 0;
    if (NVML_READ(nvmlDeviceGetRemappedRows, handle, &correctable, &uncorrectable, &pending, &failed)) {
        repairs->correctable_rows = count_of_reading(correctable);
        repairs->uncorrectable_rows = count_of_reading(uncorrectable);
        repairs->pending = flag_fact(pending <= 1, pending != 0);
        repairs->failed = flag_fact(failed <= 1, failed != 0);
        return;
    }
    /* Cards before Ampere retire pages instead. */
    repairs->retired_pages = count_sum(read_count(nvml, handle, NVML_FI_DEV_RETIRED_SBE),
                                       read_count(nvml, handle, NVML_FI_DEV_RETIRED_DBE));
    const CountFact waiting = read_count(nvml, handle, NVML_FI_DEV_RETIRED_PENDING);
    repairs->pending = flag_fact(IS_KNOWN(waiting) && waiting.value <= 1, waiting.value != 0);
}

static void read_fabric(const Nvml *nvml, nvmlDevice_t handle, FabricStatus *fabric) {
    nvmlGpuFabricInfo_v2_t newer = {.version = nvmlGpuFabricInfo_v2};
    nvmlGpuFabricInfo_t info = {0};
    nvmlReturn_t result = NVML_CALL(nvmlDeviceGetGpuFabricInfoV, handle, &newer);
    if (result == NVML_SUCCESS) {
        info = (nvmlGpuFabricInfo_t){.status = newer.status, .state = newer.state};
        fabric->health = count_of_reading(newer.healthMask);
    } else {
        result = NVML_CALL(nvmlDeviceGetGpuFabricInfo, handle, &info);
    }
    const bool is_absent = result == NVML_ERROR_NOT_SUPPORTED || result == NVML_ERROR_FUNCTION_NOT_FOUND;
    fabric->state = is_absent
                        ? count_fact(true, FABRIC_ABSENT)
                        : count_fact(result == NVML_SUCCESS && info.state <= FABRIC_COMPLETE, info.state);
    if (fabric->state.value == FABRIC_COMPLETE) {
        fabric->status = count_fact(true, info.status);
    }
}

/* One call asks for all links, since each call waits for the driver's lock. */
static CountFact sum_over_links(const Nvml *nvml, const NvmlGpu *gpu, uint32_t id) {
    nvmlFieldValue_t fields[NVLINK_MAX];
    int count = 0;
    for (uint32_t link = 0; link < NVLINK_MAX; link++) {
        if ((gpu->active_nvlinks >> link & 1) != 0) {
            fields[count++] = (nvmlFieldValue_t){.fieldId = id, .scopeId = link};
        }
    }
    CountFact sum = count_fact(false, 0);
    const bool answered = NVML_READ(nvmlDeviceGetFieldValues, gpu->handle, count, fields);
    for (int i = 0; answered && i < count; i++) {
        sum = count_sum(sum, count_of_reading(nvml_field_number(&fields[i])));
    }
    return sum;
}

/* Each generation of NVLink has counters of its own. */
static void read_nvlink_errors(const Nvml *nvml, const NvmlGpu *gpu, NvlinkErrors *errors) {
    errors->recoveries.total = sum_over_links(nvml, gpu, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
    if (IS_KNOWN(errors->recoveries.total)) {
        errors->replays.total = sum_over_links(nvml, gpu, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY);
        errors->crc.total = sum_over_links(nvml, gpu, NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
        return;
    }
    errors->failed_recoveries.total =
        sum_over_links(nvml, gpu, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS);
    if (IS_KNOWN(errors->failed_recoveries.total)) {
        errors->replays.total =
            sum_over_links(nvml, gpu, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS);
        errors->recoveries.total =
            count_sum(sum_over_links(nvml, gpu, NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS),
                      sum_over_links(nvml, gpu, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS));
        return;
    }
    errors->recoveries.total = read_count(nvml, gpu->handle, NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL);
    errors->replays.total = read_count(nvml, gpu->handle, NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL);
    errors->crc.total = read_count(nvml, gpu->handle, NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL);
}

void nvml_read_health(const Nvml *nvml, const NvmlGpu *gpu, DeviceStatus *status) {
    read_repairs(nvml, gpu->handle, status);
    const CountFact action = read_count(nvml, gpu->handle, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
    status->recovery_action =
        count_fact(IS_KNOWN(action) && action.value <= RECOVERY_ACTION_MAX, action.value);
    read_fabric(nvml, gpu->handle, &status->fabric);
    if (gpu->active_nvlinks != 0) {
        read_nvlink_errors(nvml, gpu, &status->nvlink_errors);
    }
    /* Every card has a P-state, so an error here is about the card. */
    nvmlPstates_t state = 0;
    const nvmlReturn_t result = NVML_CALL(nvmlDeviceGetPerformanceState, gpu->handle, &state);
    status->performance_state = count_fact(result == NVML_SUCCESS && state <= NVML_PSTATE_15, state);
    status->lost = result == NVML_ERROR_GPU_IS_LOST;
    if (result == NVML_ERROR_RESET_REQUIRED && status->recovery_action.value == 0) {
        status->recovery_action = count_fact(true, NVML_GPU_RECOVERY_ACTION_GPU_RESET);
    }
}

static RealFact threshold_fact(double celsius) {
    return real_fact(celsius >= LEAST_THRESHOLD_CELSIUS && celsius <= MOST_THRESHOLD_CELSIUS, celsius);
}

static RealFact read_threshold(const Nvml *nvml, nvmlDevice_t handle, nvmlTemperatureThresholds_t which) {
    unsigned int celsius = 0;
    return threshold_fact(
        NVML_READ(nvmlDeviceGetTemperatureThreshold, handle, which, &celsius) ? (double)celsius : NAN);
}

/* From Ada on, a card may give only its distance from a limit, and each threshold's offset from that limit.
 */
static void read_thresholds(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status) {
    status->slowdown_celsius = read_threshold(nvml, handle, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
    status->shutdown_celsius = read_threshold(nvml, handle, NVML_TEMPERATURE_THRESHOLD_SHUTDOWN);
    status->memory_slowdown_celsius = read_threshold(nvml, handle, NVML_TEMPERATURE_THRESHOLD_MEM_MAX);
    nvmlMarginTemperature_t margin = {.version = nvmlMarginTemperature_v1};
    if (!IS_KNOWN(status->slowdown_celsius) && IS_KNOWN(status->temperature_celsius) &&
        NVML_READ(nvmlDeviceGetMarginTemperature, handle, &margin)) {
        const double limit = status->temperature_celsius.value + margin.marginTemperature;
        status->slowdown_celsius =
            threshold_fact(limit - nvml_read_field(nvml, handle, NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT, 0));
        status->shutdown_celsius =
            threshold_fact(limit - nvml_read_field(nvml, handle, NVML_FI_DEV_TEMPERATURE_SHUTDOWN_TLIMIT, 0));
        status->thresholds_from_margin = true;
    }
}

static CountFact read_lifetime_errors(const Nvml *nvml, nvmlDevice_t handle, nvmlMemoryErrorType_t type) {
    unsigned long long count = 0;
    const bool known = NVML_READ(nvmlDeviceGetTotalEccErrors, handle, type, NVML_AGGREGATE_ECC, &count);
    return count_of_reading(known ? (double)count : NAN);
}

void nvml_read_history(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status) {
    read_thresholds(nvml, handle, status);
    status->ecc_corrected_lifetime = read_lifetime_errors(nvml, handle, NVML_MEMORY_ERROR_TYPE_CORRECTED);
    status->ecc_uncorrected_lifetime = read_lifetime_errors(nvml, handle, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
    nvmlEccSramErrorStatus_t sram = {.version = nvmlEccSramErrorStatus_v1};
    const nvmlReturn_t result = NVML_CALL(nvmlDeviceGetSramEccErrorStatus, handle, &sram);
    status->sram_threshold_exceeded =
        flag_fact(result == NVML_SUCCESS && sram.bThresholdExceeded <= 1, sram.bThresholdExceeded != 0);
    status->sram_needs_root = result == NVML_ERROR_NO_PERMISSION;
}

void nvml_read_part(const Nvml *nvml, nvmlDevice_t handle, PartIdentity *part) {
    char text[96] = ""; /* the longest, a part number, has at most 80 bytes */
    text_assign(&part->serial, "%s", NVML_READ(nvmlDeviceGetSerial, handle, text, sizeof text) ? text : "");
    text_assign(&part->part_number, "%s",
                NVML_READ(nvmlDeviceGetBoardPartNumber, handle, text, sizeof text) ? text : "");
    text_assign(&part->vbios, "%s",
                NVML_READ(nvmlDeviceGetVbiosVersion, handle, text, sizeof text) ? text : "");
    unsigned int module = 0;
    part->module = NVML_READ(nvmlDeviceGetModuleId, handle, &module) && module <= DEVICE_MAX ? module : 0;
}
