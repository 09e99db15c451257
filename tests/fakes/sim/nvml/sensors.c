/* Clocks, heat, power, error counts, and who is using a GPU. */
#include "common/ledger.h"
#include "nvml/library.h"

#include <limits.h>
#include <signal.h>

enum { CLOCK_TYPES = 4, POWER_LIMIT_MILLIWATTS = 700000, PROCESS_BYTES = 512 << 20 };
/* Above any pid that Linux hands out. */
enum { FOREIGN_PID = 4242424 };

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current,
                                  nvmlEnableState_t *pending) {
    ENTER(TAKES_GPU, device, current != NULL && pending != NULL);
    *current = *pending = 1;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter, unsigned long long *count) {
    ENTER(TAKES_GPU, device, count != NULL && type <= 1 && counter <= 1);
    const Gpu *const gpu = device->gpu;
    const uint64_t readings = atomic_fetch_add(ledger("ecc %d %u %u", device->index, type, counter), 1);
    *count = type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED
                 ? gpu->ecc_errors + readings * gpu->ecc_uncorrected_rising
                 : readings * gpu->ecc_corrected_rising;
    return NVML_SUCCESS;
}

static bool has_faded(const Handle *device) {
    return simulated_seconds() >= device->gpu->fades.after;
}

static unsigned int clock_megahertz(const Handle *device, nvmlClockType_t type) {
    return type == NVML_CLOCK_MEM ? (device->gpu->memory_clock_khz + 500) / 1000 : CORE_CLOCK_MHZ;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *megahertz) {
    ENTER(TAKES_GPU, device, megahertz != NULL && type < CLOCK_TYPES);
    *megahertz = clock_megahertz(device, type);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *megahertz) {
    ENTER(TAKES_GPU, device, megahertz != NULL && type < CLOCK_TYPES);
    *megahertz = clock_megahertz(device, type);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons) {
    ENTER(TAKES_GPU, device, reasons != NULL);
    *reasons = has_faded(device) ? device->gpu->fades.throttle_reasons : device->gpu->throttle_reasons;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned int *celsius) {
    ENTER(TAKES_GPU, device, celsius != NULL && sensor == NVML_TEMPERATURE_GPU);
    *celsius = has_faded(device) ? device->gpu->fades.temperature : device->gpu->temperature;
    return NVML_SUCCESS;
}

/* A data-centre card has no fan of its own. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is NVML's. */
nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned int *percent) {
    ENTER(TAKES_GPU, device, percent != NULL);
    return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int *milliwatts) {
    ENTER(TAKES_GPU, device, milliwatts != NULL);
    *milliwatts = device->gpu->milliwatts;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned int *milliwatts) {
    ENTER(TAKES_GPU, device, milliwatts != NULL);
    *milliwatts = device->gpu->health.power_limit_milliwatts;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned int *milliwatts) {
    ENTER(TAKES_GPU, device, milliwatts != NULL);
    *milliwatts = POWER_LIMIT_MILLIWATTS;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t *state) {
    ENTER(TAKES_GPU, device, state != NULL);
    *state = 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization) {
    ENTER(TAKES_GPU, device, utilization != NULL);
    if (device->gpu->instance_count > 0) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    const bool busy = atomic_fetch_add(ledger("polls %d", device->index), 1) <
                      device->gpu->busy_polls + device->gpu->past_load_polls;
    *utilization = busy ? (nvmlUtilization_t){.gpu = 100, .memory = 60} : (nvmlUtilization_t){0};
    return NVML_SUCCESS;
}

/* As on a real machine, the caller's own CUDA process is in the list. */
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *count,
                                                     nvmlProcessInfo_t *processes) {
    ENTER(TAKES_EITHER, device, count != NULL && (processes != NULL || *count == 0));
    unsigned int pids[2];
    unsigned int found = 0;
    if (*ledger("polls %d", device->index) < device->gpu->busy_polls) {
        pids[found++] = FOREIGN_PID;
    }
    const pid_t own = (pid_t)*ledger("process %d", device->index);
    if (own != 0 && kill(own, 0) == 0) {
        pids[found++] = (unsigned int)own;
    }
    const bool fits = found <= *count;
    for (unsigned int i = 0; fits && i < found; i++) {
        processes[i] = (nvmlProcessInfo_t){pids[i], PROCESS_BYTES, UINT_MAX, UINT_MAX};
    }
    *count = found;
    return fits ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned int *count,
                                                      nvmlProcessInfo_t *processes) {
    ENTER(TAKES_EITHER, device, count != NULL && (processes != NULL || *count == 0));
    *count = 0;
    return NVML_SUCCESS;
}
