/* The system, its GPUs and their MIG instances. */
#include "common/calls.h"
#include "nvml/library.h"

#include <pthread.h>
#include <stdio.h>

enum { ERROR_UNINITIALIZED = 1, ERROR_NOT_FOUND = 6 };
enum { ENVIRONMENT_PRODUCTION = 2 };

/* Each GPU, then its instances. */
static Handle handles[MOST_GPUS][1 + MOST_INSTANCES];
static _Atomic bool initialized;

static bool is_handle(const Handle *device) {
    const uintptr_t offset = (uintptr_t)device - (uintptr_t)handles;
    return device != NULL && offset < sizeof(handles) && offset % sizeof(Handle) == 0 && device->gpu != NULL;
}

static bool is_instance(const Handle *device) {
    return device->partition != &device->gpu->whole;
}

nvmlReturn_t enter(const char *name, Takes takes, const Handle *device, bool arguments_valid) {
    const nvmlReturn_t injected = begin_call(name);
    if (injected != NVML_SUCCESS) {
        return injected;
    }
    if (!initialized) {
        return reject_call(name, ERROR_UNINITIALIZED);
    }
    if (!arguments_valid || (takes != TAKES_NO_DEVICE && !is_handle(device)) ||
        (takes == TAKES_GPU && is_instance(device))) {
        return reject_call(name, NVML_ERROR_INVALID_ARGUMENT);
    }
    return takes == TAKES_INSTANCE && !is_instance(device) ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

static void make_handles(void) {
    for (int i = 0; i < machine()->gpu_count; i++) {
        const Gpu *const gpu = &machine()->gpus[i];
        handles[i][0] = (Handle){gpu, &gpu->whole, i};
        for (uint32_t k = 0; k < gpu->instance_count; k++) {
            handles[i][1 + k] = (Handle){gpu, &gpu->instances[k], i};
        }
    }
    initialized = true;
}

nvmlReturn_t nvmlInit_v2(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const nvmlReturn_t injected = begin_call(__func__);
    if (injected == NVML_SUCCESS) {
        pthread_once(&once, make_handles);
    }
    return injected;
}

nvmlReturn_t write_text(char *buffer, unsigned int length, const char *prefix, const char *text) {
    const int needed = snprintf(buffer, length, "%s%s", prefix, text);
    return (unsigned int)needed < length ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned int length) {
    ENTER(TAKES_NO_DEVICE, NULL, version != NULL);
    const uint32_t cuda = machine()->driver_version;
    const char *const older = cuda >= 11000 ? "450.80.02" : "410.48";
    return write_text(version, length, "", cuda >= 13000 ? "580.65.06" : cuda >= 12000 ? "525.60.13" : older);
}

/* Several Hopper GPUs are confidential only in Protected PCIe mode, in which the feature itself is off. */
static bool has_protected_pcie(void) {
    return machine()->confidential && machine()->gpu_count > 1;
}

nvmlReturn_t nvmlSystemGetConfComputeState(nvmlConfComputeSystemState_t *state) {
    ENTER(TAKES_NO_DEVICE, NULL, state != NULL);
    const bool on = machine()->confidential;
    *state = (nvmlConfComputeSystemState_t){.environment = on ? ENVIRONMENT_PRODUCTION : 0,
                                            .ccFeature = on && !has_protected_pcie()};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetConfComputeSettings(nvmlSystemConfComputeSettings_v1_t *settings) {
    ENTER(TAKES_NO_DEVICE, NULL, settings != NULL && settings->version == nvmlSystemConfComputeSettings_v1);
    settings->environment = machine()->confidential ? ENVIRONMENT_PRODUCTION : 0;
    settings->ccFeature = machine()->confidential && !has_protected_pcie();
    settings->devToolsMode = 0;
    settings->multiGpuMode = has_protected_pcie() ? NVML_CC_SYSTEM_MULTIGPU_PROTECTED_PCIE : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count) {
    ENTER(TAKES_NO_DEVICE, NULL, count != NULL);
    *count = (unsigned int)machine()->gpu_count + machine()->lost_gpus;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device) {
    const unsigned int present = (unsigned int)machine()->gpu_count;
    ENTER(TAKES_NO_DEVICE, NULL, device != NULL && index < present + machine()->lost_gpus);
    if (index >= present) {
        return index == present ? NVML_ERROR_GPU_IS_LOST : NVML_ERROR_UNKNOWN;
    }
    *device = &handles[index][0];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length) {
    ENTER(TAKES_EITHER, device, name != NULL);
    return write_text(name, length, "", device->partition->name);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int length) {
    ENTER(TAKES_EITHER, device, uuid != NULL);
    return write_text(uuid, length, is_instance(device) ? "MIG-" : "GPU-", device->partition->uuid);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    ENTER(TAKES_EITHER, device, pci != NULL);
    describe_pci(device->gpu, pci);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetBoardId(nvmlDevice_t device, unsigned int *id) {
    ENTER(TAKES_GPU, device, id != NULL);
    const Pcie *const pcie = &device->gpu->pcie;
    *id = pcie->domain << 16 | pcie->bus << 8 | pcie->device;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode) {
    ENTER(TAKES_GPU, device, mode != NULL);
    *mode = device->gpu->persistence_mode;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetVirtualizationMode(nvmlDevice_t device, nvmlGpuVirtualizationMode_t *mode) {
    ENTER(TAKES_GPU, device, mode != NULL);
    *mode = device->gpu->vgpu ? NVML_GPU_VIRTUALIZATION_MODE_VGPU : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int *current, unsigned int *pending) {
    ENTER(TAKES_GPU, device, current != NULL && pending != NULL);
    *current = *pending = device->gpu->instance_count > 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned int *count) {
    ENTER(TAKES_GPU, device, count != NULL);
    *count = MOST_INSTANCES;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned int index,
                                                 nvmlDevice_t *instance) {
    ENTER(TAKES_GPU, device, instance != NULL && index < MOST_INSTANCES);
    if (index >= device->gpu->instance_count) {
        return ERROR_NOT_FOUND;
    }
    *instance = &handles[device->index][1 + index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes) {
    ENTER(TAKES_INSTANCE, device, attributes != NULL);
    const Partition *const instance = device->partition;
    *attributes = (nvmlDeviceAttributes_t){
        .multiprocessorCount = instance->multiprocessors,
        .sharedCopyEngineCount = instance->slices,
        .gpuInstanceSliceCount = instance->slices,
        .computeInstanceSliceCount = instance->slices,
        .memorySizeMB = instance->memory >> 20,
    };
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    ENTER(TAKES_EITHER, device, memory != NULL);
    const Partition *const part = device->partition;
    *memory = (nvmlMemory_t){part->memory, part->free_memory, part->memory - part->free_memory};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t device, nvmlBAR1Memory_t *memory) {
    ENTER(TAKES_EITHER, device, memory != NULL);
    *memory = (nvmlBAR1Memory_t){.bar1Total = device->gpu->bar1, .bar1Free = device->gpu->bar1};
    return NVML_SUCCESS;
}
