/* What a device says about itself. */
#include "cuda/driver.h"

#include <stdio.h>
#include <stdlib.h>

enum { ATTRIBUTE_COUNT = 144 };

/* Hopper's values. Those left out are zero. */
static const uint32_t FIXED_ATTRIBUTES[ATTRIBUTE_COUNT] = {
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = 2147483647,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 49152,
    [CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY] = 65536,
    [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
    [CU_DEVICE_ATTRIBUTE_MAX_PITCH] = 2147483647,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
    [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = CORE_CLOCK_MHZ * 1000,
    [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = 512,
    [CU_DEVICE_ATTRIBUTE_GPU_OVERLAP] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH] = 131072,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH] = 131072,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT] = 65536,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH] = 16384,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT] = 16384,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH] = 16384,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH] = 32768,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT] = 32768,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS] = 2048,
    [CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT] = 512,
    [CU_DEVICE_ATTRIBUTE_ECC_ENABLED] = 1,
    [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = MEMORY_BUS_BITS,
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
    [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 3,
    [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH] = 32768,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS] = 2048,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 233472,
    [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
    [CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH] = 1,
};

static uint32_t attribute_of(const Device *device, CUdevice_attribute attribute) {
    const Gpu *const gpu = gpu_of(device);
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return device->partition->multiprocessors;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return gpu->architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return gpu->architecture % 10;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
        return gpu->integrated;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES:
        return gpu->c2c;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
        return gpu->compute_mode;
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
        return gpu->pcie.domain;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return gpu->pcie.bus;
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
        return gpu->pcie.device;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return gpu->memory_clock_khz;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return gpu->l2;
    case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
        return is_on_switch(gpu);
    default:
        return FIXED_ATTRIBUTES[attribute];
    }
}

Device *device_at(CUdevice ordinal) {
    return ordinal >= 0 && ordinal < driver.device_count ? &driver.devices[ordinal] : NULL;
}

static CUresult check_query(const void *result, CUdevice device) {
    if (result == NULL) {
        return ERROR_INVALID_VALUE;
    }
    return device_at(device) == NULL ? ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

/* ENTER, for a call that writes one fact about `device` to `result`. */
#define ENTER_QUERY(result, device)                                                                          \
    do {                                                                                                     \
        ENTER(NEEDS_INIT);                                                                                   \
        const CUresult mistake = check_query(result, device);                                                \
        if (mistake != CUDA_SUCCESS) {                                                                       \
            return reject(mistake);                                                                          \
        }                                                                                                    \
    } while (0)

CUresult cuDeviceGetCount(int *count) {
    ENTER_QUERY(count, 0);
    *count = driver.device_count;
    return leave(CUDA_SUCCESS);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_QUERY(device, ordinal);
    *device = ordinal;
    return leave(CUDA_SUCCESS);
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    ENTER_QUERY(name, device);
    if (length <= 0) {
        return reject(ERROR_INVALID_VALUE);
    }
    (void)snprintf(name, (size_t)length, "%s", driver.devices[device].partition->name);
    return leave(CUDA_SUCCESS);
}

static void parse_uuid(const char *text, CUuuid *uuid) {
    for (size_t i = 0; i < sizeof(uuid->bytes); i++, text += 2) {
        text += *text == '-';
        const char digits[] = {text[0], text[1], '\0'};
        uuid->bytes[i] = (char)strtoul(digits, NULL, 16);
    }
}

/* The first version knows nothing of MIG, so all instances of a GPU look alike. */
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    ENTER_QUERY(uuid, device);
    parse_uuid(gpu_of(&driver.devices[device])->whole.uuid, uuid);
    return leave(CUDA_SUCCESS);
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    ENTER_QUERY(uuid, device);
    parse_uuid(driver.devices[device].partition->uuid, uuid);
    return leave(CUDA_SUCCESS);
}

/* Only Windows has LUIDs. */
CUresult cuDeviceGetLuid(char *luid, unsigned int *node_mask, CUdevice device) {
    ENTER_QUERY(luid, device);
    return node_mask == NULL ? reject(ERROR_INVALID_VALUE) : leave(ERROR_NOT_SUPPORTED);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
    ENTER_QUERY(bytes, device);
    *bytes = driver.devices[device].partition->memory;
    return leave(CUDA_SUCCESS);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER_QUERY(value, device);
    if (attribute == 0 || attribute >= ATTRIBUTE_COUNT) {
        return reject(ERROR_INVALID_VALUE);
    }
    *value = (int)attribute_of(&driver.devices[device], attribute);
    return leave(CUDA_SUCCESS);
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    ENTER_QUERY(can, device);
    if (device_at(peer) == NULL) {
        return reject(ERROR_INVALID_DEVICE);
    }
    *can = can_access_peer(&driver.devices[device], &driver.devices[peer]);
    return leave(CUDA_SUCCESS);
}
