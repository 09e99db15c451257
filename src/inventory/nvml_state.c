/* NVML's readings of how a GPU is doing. */
#include "inventory/nvml.h"

/* More than share a GPU even under MPS. */
#define PROCESS_MAX 256

/* Well outside anything built, so that only a broken sensor is marked. */
#define PLAUSIBLE_WATTS 5000
#define PLAUSIBLE_CELSIUS 150
#define PLAUSIBLE_MEGAHERTZ 50000
#define PLAUSIBLE_FAN_PERCENT 200

static void put_count(json_t *details, const char *key, bool known, unsigned long long count) {
    json_object_set_new(details, key,
                        known && count <= INT64_MAX ? json_integer((json_int_t)count) : json_null());
}

static void put_flag(json_t *details, const char *key, bool known, unsigned int flag) {
    json_object_set_new(details, key, known ? json_boolean(flag != 0) : json_null());
}

static void put_reading(json_t *details, const char *key, bool known, double value, double plausible) {
    json_object_set_new(details, key, known ? json_real(value) : json_null());
    if (known && value > plausible) {
        json_array_append_new(json_array_at(details, "implausible"), json_string(key));
    }
}

static void read_sensors(const Nvml *nvml, nvmlDevice_t handle, json_t *details) {
    unsigned int value = 0;
#define READING(key, scale, plausible, ...)                                                                  \
    do {                                                                                                     \
        const bool known = NVML_READ(nvml, __VA_ARGS__, &value);                                             \
        put_reading(details, key, known, value / (double)(scale), plausible);                                \
    } while (0)
    READING("sm_clock_mhz", 1, PLAUSIBLE_MEGAHERTZ, nvmlDeviceGetClockInfo, handle, NVML_CLOCK_SM);
    READING("sm_clock_max_mhz", 1, PLAUSIBLE_MEGAHERTZ, nvmlDeviceGetMaxClockInfo, handle, NVML_CLOCK_SM);
    READING("memory_clock_mhz", 1, PLAUSIBLE_MEGAHERTZ, nvmlDeviceGetClockInfo, handle, NVML_CLOCK_MEM);
    READING("memory_clock_max_mhz", 1, PLAUSIBLE_MEGAHERTZ, nvmlDeviceGetMaxClockInfo, handle,
            NVML_CLOCK_MEM);
    READING("temperature_celsius", 1, PLAUSIBLE_CELSIUS, nvmlDeviceGetTemperature, handle,
            NVML_TEMPERATURE_GPU);
    READING("fan_percent", 1, PLAUSIBLE_FAN_PERCENT, nvmlDeviceGetFanSpeed, handle);
    READING("power_watts", 1000, PLAUSIBLE_WATTS, nvmlDeviceGetPowerUsage, handle);
    READING("power_limit_watts", 1000, PLAUSIBLE_WATTS, nvmlDeviceGetEnforcedPowerLimit, handle);
#undef READING
}

static int64_t read_ecc_errors(const Nvml *nvml, nvmlDevice_t handle, nvmlMemoryErrorType_t type) {
    unsigned long long count = 0;
    return NVML_READ(nvml, nvmlDeviceGetTotalEccErrors, handle, type, NVML_VOLATILE_ECC, &count)
               ? (int64_t)count
               : UNREAD;
}

Vitals nvml_read_vitals(const Nvml *nvml, nvmlDevice_t handle) {
    nvmlUtilization_t use = {0};
    unsigned long long reasons = 0;
    unsigned int replays = 0;
    Vitals vitals = {.ecc_corrected = read_ecc_errors(nvml, handle, NVML_MEMORY_ERROR_TYPE_CORRECTED),
                     .ecc_uncorrected = read_ecc_errors(nvml, handle, NVML_MEMORY_ERROR_TYPE_UNCORRECTED)};
    vitals.utilization =
        NVML_READ(nvml, nvmlDeviceGetUtilizationRates, handle, &use) ? (int64_t)use.gpu : UNREAD;
    vitals.throttle_reasons = NVML_READ(nvml, nvmlDeviceGetCurrentClocksThrottleReasons, handle, &reasons)
                                  ? (int64_t)reasons
                                  : UNREAD;
    vitals.replays =
        NVML_READ(nvml, nvmlDeviceGetPcieReplayCounter, handle, &replays) ? (int64_t)replays : UNREAD;
    return vitals;
}

static void put_vitals(Vitals vitals, json_t *details) {
    put_reading(details, "utilization_percent", vitals.utilization != UNREAD, (double)vitals.utilization,
                100);
    /* UNREAD becomes a count too large to be one. */
    put_count(details, "throttle_reasons", true, (unsigned long long)vitals.throttle_reasons);
    put_count(details, "ecc_corrected", true, (unsigned long long)vitals.ecc_corrected);
    put_count(details, "ecc_uncorrected", true, (unsigned long long)vitals.ecc_uncorrected);
    put_count(details, "pcie_replays", true, (unsigned long long)vitals.replays);
}

typedef nvmlReturn_t (*ProcessQuery)(nvmlDevice_t, unsigned int *, nvmlProcessInfo_t *);

static bool list_processes(ProcessQuery query, nvmlDevice_t handle, const char *kind, json_t *list) {
    nvmlProcessInfo_t processes[PROCESS_MAX];
    unsigned int count = PROCESS_MAX;
    if (query == NULL || query(handle, &count, processes) != NVML_SUCCESS) {
        return false;
    }
    for (unsigned int i = 0; i < count; i++) {
        json_t *const process = json_append_object(list);
        json_put_integer(process, "pid", processes[i].pid);
        json_put_text(process, "kind", kind);
        put_count(process, "memory_bytes", true, processes[i].usedGpuMemory);
    }
    return true;
}

/* What a MIG instance has of its own. */
static void read_use(const Nvml *nvml, nvmlDevice_t handle, json_t *details) {
    nvmlMemory_t memory = {0};
    bool known = NVML_READ(nvml, nvmlDeviceGetMemoryInfo, handle, &memory);
    put_count(details, "memory_total_bytes", known, memory.total);
    put_count(details, "memory_used_bytes", known, memory.used);
    nvmlBAR1Memory_t window = {0};
    known = NVML_READ(nvml, nvmlDeviceGetBAR1MemoryInfo, handle, &window);
    put_count(details, "bar1_total_bytes", known, window.bar1Total);
    put_count(details, "bar1_used_bytes", known, window.bar1Used);

    json_t *const processes = json_array();
    known = list_processes(nvml->nvmlDeviceGetComputeRunningProcesses_v3, handle, "compute", processes);
    known |= list_processes(nvml->nvmlDeviceGetGraphicsRunningProcesses_v3, handle, "graphics", processes);
    json_object_set(details, "processes", known ? processes : json_null());
    json_decref(processes);
}

void nvml_read_state(const Nvml *nvml, nvmlDevice_t handle, json_t *details) {
    unsigned int value = 0;
    unsigned int pending = 0;
    bool known = NVML_READ(nvml, nvmlDeviceGetBoardId, handle, &value);
    put_count(details, "board_id", known, value);
    known = NVML_READ(nvml, nvmlDeviceGetMigMode, handle, &value, &pending);
    put_flag(details, "mig", known, value);
    known = NVML_READ(nvml, nvmlDeviceGetEccMode, handle, &value, &pending);
    put_flag(details, "ecc", known, value);
    read_sensors(nvml, handle, details);
    put_vitals(nvml_read_vitals(nvml, handle), details);
    read_use(nvml, handle, details);
}

void nvml_read_instance(const Nvml *nvml, nvmlDevice_t instance, json_t *details) {
    read_use(nvml, instance, details);
    json_t *const share = json_object_at(details, "mig_instance");
    nvmlDeviceAttributes_t has = {0};
    const bool known = NVML_READ(nvml, nvmlDeviceGetAttributes_v2, instance, &has);
    put_count(share, "multiprocessors", known, has.multiprocessorCount);
    put_count(share, "copy_engines", known, has.sharedCopyEngineCount);
    put_count(share, "decoders", known, has.sharedDecoderCount);
    put_count(share, "encoders", known, has.sharedEncoderCount);
    put_count(share, "jpeg_units", known, has.sharedJpegCount);
    put_count(share, "optical_flow_units", known, has.sharedOfaCount);
    put_count(share, "gpu_slices", known, has.gpuInstanceSliceCount);
    put_count(share, "compute_slices", known, has.computeInstanceSliceCount);
    put_count(share, "memory_mib", known, has.memorySizeMB);
}
