/* Repairs, thresholds, the fabric, NVLink errors, and what names a part. */
#include "common/ledger.h"
#include "nvml/library.h"

/* An H100's, in degrees. Its margin counts from the operating limit. */
enum { OPERATING_LIMIT = 87, SLOWDOWN = 89, SHUTDOWN = 95, MEMORY_LIMIT = 95 };
enum { STATE_ABSENT = 0, STATE_IN_PROGRESS = 2, STATE_COMPLETED = 3 };
enum { FIRST_WITH_RECOVERY_ACTION = 12080, FIRST_WITH_LINK_FIELDS = 12000 };

static void answer(nvmlFieldValue_t *field, bool is_known, uint64_t value) {
    field->nvmlReturn = is_known ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    field->value.ullVal = value;
}

/* The first active link is the one that recovers. */
static uint64_t read_recoveries(const Handle *device, uint32_t link) {
    uint32_t first = 0;
    while (first < device->gpu->nvlink_count && !device->gpu->nvlinks[first].active) {
        first++;
    }
    return link == first ? atomic_fetch_add(ledger("recoveries %d", device->index),
                                            device->gpu->health.nvlink_recoveries)
                         : 0;
}

/* Each generation of driver and of link has counters of its own. */
static void read_link_field(const Handle *device, nvmlFieldValue_t *field) {
    static const uint32_t counters[][4] = {
        {NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL, NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL,
         NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL},
        {NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY,
         NVML_FI_DEV_NVLINK_ERROR_DL_CRC},
        {NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS,
         NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS,
         NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS}};
    const Gpu *const gpu = device->gpu;
    const uint32_t *const own = counters[machine()->driver_version < FIRST_WITH_LINK_FIELDS ? 0
                                         : gpu->nvlink_rate < 50                            ? 1
                                                                                            : 2];
    answer(field, false, 0);
    for (int i = 0; i < 4 && field->scopeId < gpu->nvlink_count; i++) {
        if (own[i] == field->fieldId) {
            answer(field, true, i == 0 ? read_recoveries(device, field->scopeId) : 0);
        }
    }
}

void read_health_field(const Handle *device, nvmlFieldValue_t *field) {
    const Health *const health = &device->gpu->health;
    switch (field->fieldId) {
    case NVML_FI_DEV_MEMORY_TEMP:
        answer(field, true, health->memory_temperature);
        break;
    case NVML_FI_DEV_GET_GPU_RECOVERY_ACTION:
        answer(field, machine()->driver_version >= FIRST_WITH_RECOVERY_ACTION, health->recovery_action);
        break;
    case NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT:
    case NVML_FI_DEV_TEMPERATURE_SHUTDOWN_TLIMIT:
        answer(field, true, 0);
        field->valueType = NVML_VALUE_TYPE_SIGNED_INT;
        field->value.siVal =
            OPERATING_LIMIT -
            (field->fieldId == NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT ? SLOWDOWN : SHUTDOWN);
        break;
    default:
        read_link_field(device, field);
    }
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t which,
                                               unsigned int *celsius) {
    static const unsigned int thresholds[] = {SHUTDOWN, SLOWDOWN, MEMORY_LIMIT};
    ENTER(TAKES_GPU, device, celsius != NULL && which <= NVML_TEMPERATURE_THRESHOLD_MEM_MAX);
    *celsius = thresholds[which];
    return device->gpu->health.thermal_margin ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t device, nvmlMarginTemperature_t *margin) {
    ENTER(TAKES_GPU, device, margin != NULL && margin->version == nvmlMarginTemperature_v1);
    margin->marginTemperature = OPERATING_LIMIT - (int)device->gpu->temperature;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned int *correctable,
                                       unsigned int *uncorrectable, unsigned int *pending,
                                       unsigned int *failed) {
    ENTER(TAKES_GPU, device,
          correctable != NULL && uncorrectable != NULL && pending != NULL && failed != NULL);
    *correctable = 0;
    *uncorrectable = device->gpu->health.remapped_rows;
    *pending = device->gpu->health.remap_pending;
    *failed = device->gpu->health.remap_failed;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t device, nvmlEccSramErrorStatus_t *status) {
    ENTER(TAKES_GPU, device, status != NULL && status->version == nvmlEccSramErrorStatus_v1);
    status->bThresholdExceeded = device->gpu->health.sram_threshold;
    return NVML_SUCCESS;
}

static nvmlGpuFabricInfo_t fabric_of(const Gpu *gpu) {
    const Fabric fabric = gpu->health.fabric;
    return (nvmlGpuFabricInfo_t){.status = fabric == FABRIC_FAILED ? NVML_ERROR_UNKNOWN : NVML_SUCCESS,
                                 .state = fabric == FABRIC_STARTING                      ? STATE_IN_PROGRESS
                                          : fabric == FABRIC_FAILED || is_on_switch(gpu) ? STATE_COMPLETED
                                                                                         : STATE_ABSENT};
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *info) {
    ENTER(TAKES_GPU, device, info != NULL);
    *info = fabric_of(device->gpu);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfo_v2_t *info) {
    ENTER(TAKES_GPU, device, info != NULL && info->version == nvmlGpuFabricInfo_v2);
    info->state = fabric_of(device->gpu).state;
    info->status = fabric_of(device->gpu).status;
    info->healthMask = device->gpu->health.fabric_health;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *serial, unsigned int length) {
    ENTER(TAKES_GPU, device, serial != NULL);
    return write_text(serial, length, "", device->gpu->health.serial);
}

nvmlReturn_t nvmlDeviceGetBoardPartNumber(nvmlDevice_t device, char *number, unsigned int length) {
    ENTER(TAKES_GPU, device, number != NULL);
    return write_text(number, length, "", "692-2G520-0200-000");
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char *version, unsigned int length) {
    ENTER(TAKES_GPU, device, version != NULL);
    return write_text(version, length, "", "96.00.99.00.01");
}

nvmlReturn_t nvmlDeviceGetModuleId(nvmlDevice_t device, unsigned int *id) {
    ENTER(TAKES_GPU, device, id != NULL);
    *id = device->gpu->health.module;
    return NVML_SUCCESS;
}
