/* Fills a DeviceStatus from NVML. A fact that the driver does not give is marked unsupported. */
#include "inventory/nvml_library.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* More than share a GPU even under MPS. */
#define PROCESS_MAX 256

/* Well outside anything built, so that only a broken sensor is marked. */
#define PLAUSIBLE_WATTS 5000
#define PLAUSIBLE_CELSIUS 150
#define PLAUSIBLE_MEGAHERTZ 50000
#define PLAUSIBLE_FAN_PERCENT 200

static RealFact sensor_fact(bool known, double value, double highest) {
    RealFact fact = real_fact(known, value);
    fact.implausible = fact.value > highest;
    return fact;
}

/* Sets `fact` by a call whose last argument receives an unsigned int, in units of 1 / `scale`. */
#define READ_SENSOR(fact, scale, highest, ...)                                                               \
    do {                                                                                                     \
        unsigned int raw = 0;                                                                                \
        const bool was_read = NVML_READ(__VA_ARGS__, &raw);                                                  \
        status->fact = sensor_fact(was_read, raw / (double)(scale), highest);                                \
    } while (0)

/* Sets `fact` by a call whose last argument receives a `Type`. */
#define READ_COUNT(fact, Type, ...)                                                                          \
    do {                                                                                                     \
        Type raw = 0;                                                                                        \
        const bool was_read = NVML_READ(__VA_ARGS__, &raw);                                                  \
        status->fact = count_of_reading(was_read ? (double)raw : NAN);                                       \
    } while (0)

static void read_sensors(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status) {
    READ_SENSOR(sm_clock_mhz, 1, PLAUSIBLE_MEGAHERTZ, nvmlDeviceGetClockInfo, handle, NVML_CLOCK_SM);
    READ_SENSOR(memory_clock_mhz, 1, PLAUSIBLE_MEGAHERTZ, nvmlDeviceGetClockInfo, handle, NVML_CLOCK_MEM);
    READ_SENSOR(temperature_celsius, 1, PLAUSIBLE_CELSIUS, nvmlDeviceGetTemperature, handle,
                NVML_TEMPERATURE_GPU);
    READ_SENSOR(power_watts, 1000, PLAUSIBLE_WATTS, nvmlDeviceGetPowerUsage, handle);
    READ_COUNT(throttle_reasons, unsigned long long, nvmlDeviceGetCurrentClocksThrottleReasons, handle);
    /* A card without that sensor may give 0. */
    const double memory = nvml_read_field(nvml, handle, NVML_FI_DEV_MEMORY_TEMP, 0);
    status->memory_temperature_celsius = sensor_fact(memory > 0, memory, PLAUSIBLE_CELSIUS);
}

static void read_counters(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status) {
    READ_COUNT(ecc_corrected, unsigned long long, nvmlDeviceGetTotalEccErrors, handle,
               NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC);
    READ_COUNT(ecc_uncorrected, unsigned long long, nvmlDeviceGetTotalEccErrors, handle,
               NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC);
    READ_COUNT(pcie_replays, unsigned int, nvmlDeviceGetPcieReplayCounter, handle);
}

static void read_utilization(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status) {
    nvmlUtilization_t use = {0};
    const bool known = NVML_READ(nvmlDeviceGetUtilizationRates, handle, &use);
    status->utilization_percent = sensor_fact(known, use.gpu, 100);
}

typedef nvmlReturn_t (*ProcessQuery)(nvmlDevice_t, unsigned int *, nvmlProcessInfo_t *);

static void add_processes(ProcessQuery query, nvmlDevice_t handle, ProcessKind kind, DeviceStatus *status) {
    nvmlProcessInfo_t processes[PROCESS_MAX];
    unsigned int count = PROCESS_MAX;
    if (query == NULL || query(handle, &count, processes) != NVML_SUCCESS) {
        return;
    }
    status->processes_state = FACT_KNOWN;
    for (unsigned int i = 0; i < count; i++) {
        *APPEND(status->processes, status->process_count) =
            (GpuProcess){processes[i].pid, kind, count_fact(true, processes[i].usedGpuMemory)};
    }
}

static void read_memory_use(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status) {
    nvmlMemory_t memory = {0};
    bool known = NVML_READ(nvmlDeviceGetMemoryInfo, handle, &memory);
    status->memory_total_bytes = count_fact(known, memory.total);
    status->memory_used_bytes = count_fact(known, memory.used);
    nvmlBAR1Memory_t window = {0};
    known = NVML_READ(nvmlDeviceGetBAR1MemoryInfo, handle, &window);
    status->bar1_total_bytes = count_fact(known, window.bar1Total);
    status->bar1_used_bytes = count_fact(known, window.bar1Used);

    free(status->processes);
    status->processes = NULL;
    status->process_count = 0;
    status->processes_state = FACT_UNSUPPORTED;
    add_processes(nvml->nvmlDeviceGetComputeRunningProcesses_v3, handle, PROCESS_COMPUTE, status);
    add_processes(nvml->nvmlDeviceGetGraphicsRunningProcesses_v3, handle, PROCESS_GRAPHICS, status);
}

void nvml_describe_gpu(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status) {
    READ_COUNT(board_id, unsigned int, nvmlDeviceGetBoardId, handle);
    unsigned int mode = 0;
    unsigned int pending = 0;
    bool known = NVML_READ(nvmlDeviceGetMigMode, handle, &mode, &pending);
    status->mig = flag_fact(known, mode != 0);
    nvmlEnableState_t persists = 0;
    const bool knows_persistence = NVML_READ(nvmlDeviceGetPersistenceMode, handle, &persists);
    status->persistence_mode = flag_fact(knows_persistence, persists != 0);
    known = NVML_READ(nvmlDeviceGetEccMode, handle, &mode, &pending);
    status->ecc = flag_fact(known, mode != 0);
    known = NVML_READ(nvmlDeviceGetVirtualizationMode, handle, &mode);
    status->vgpu = flag_fact(known, mode == NVML_GPU_VIRTUALIZATION_MODE_VGPU);
    READ_SENSOR(sm_clock_max_mhz, 1, PLAUSIBLE_MEGAHERTZ, nvmlDeviceGetMaxClockInfo, handle, NVML_CLOCK_SM);
    READ_SENSOR(memory_clock_max_mhz, 1, PLAUSIBLE_MEGAHERTZ, nvmlDeviceGetMaxClockInfo, handle,
                NVML_CLOCK_MEM);
    READ_SENSOR(fan_percent, 1, PLAUSIBLE_FAN_PERCENT, nvmlDeviceGetFanSpeed, handle);
    READ_SENSOR(power_limit_watts, 1000, PLAUSIBLE_WATTS, nvmlDeviceGetEnforcedPowerLimit, handle);
    read_sensors(nvml, handle, status);
    READ_SENSOR(default_power_limit_watts, 1000, PLAUSIBLE_WATTS, nvmlDeviceGetPowerManagementDefaultLimit,
                handle);
    read_counters(nvml, handle, status);
    read_utilization(nvml, handle, status);
    read_memory_use(nvml, handle, status);
}

void nvml_describe_instance(const Nvml *nvml, nvmlDevice_t instance, DeviceStatus *status) {
    read_memory_use(nvml, instance, status);
    nvmlDeviceAttributes_t has = {0};
    const bool known = NVML_READ(nvmlDeviceGetAttributes_v2, instance, &has);
    status->mig_instance = (GpuPartition){.multiprocessors = count_fact(known, has.multiprocessorCount),
                                          .copy_engines = count_fact(known, has.sharedCopyEngineCount),
                                          .decoders = count_fact(known, has.sharedDecoderCount),
                                          .encoders = count_fact(known, has.sharedEncoderCount),
                                          .jpeg_units = count_fact(known, has.sharedJpegCount),
                                          .optical_flow_units = count_fact(known, has.sharedOfaCount),
                                          .gpu_slices = count_fact(known, has.gpuInstanceSliceCount),
                                          .compute_slices = count_fact(known, has.computeInstanceSliceCount),
                                          .memory_mib = count_fact(known, has.memorySizeMB)};
}

PcieLink nvml_current_link(const Nvml *nvml, nvmlDevice_t handle) {
    PcieLink link = {0};
    const bool known = NVML_READ(nvmlDeviceGetCurrPcieLinkGeneration, handle, &link.generation) &&
                       NVML_READ(nvmlDeviceGetCurrPcieLinkWidth, handle, &link.width);
    return known ? link : (PcieLink){0};
}

void nvml_read_status(const Nvml *nvml, const PciAddress *address, uint32_t parts, DeviceStatus *status,
                      PcieLink *link) {
    const NvmlGpu *gpu = NULL;
    FOR_EACH(listed, nvml->gpus, nvml->gpu_count) {
        gpu = strcmp(listed->pci.text, address->text) == 0 ? listed : gpu;
    }
    if (gpu == NULL) {
        return;
    }
    if ((parts & STATUS_COUNTERS) != 0) {
        read_counters(nvml, gpu->handle, status);
        nvml_read_health(nvml, gpu, status);
    }
    if ((parts & STATUS_SENSORS) != 0) {
        read_sensors(nvml, gpu->handle, status);
    }
    if ((parts & STATUS_USE) != 0) {
        read_utilization(nvml, gpu->handle, status);
        read_memory_use(nvml, gpu->handle, status);
    }
    if ((parts & STATUS_LINK) != 0) {
        *link = nvml_current_link(nvml, gpu->handle);
        READ_COUNT(throttle_reasons, unsigned long long, nvmlDeviceGetCurrentClocksThrottleReasons,
                   gpu->handle);
    }
}
