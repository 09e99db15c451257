/* One multicast group at a time, with the order of calls that the real driver demands. */
#include "common/ledger.h"
#include "cuda/driver.h"

enum { GRANULARITY = 2 << 20, GROUP = 1, FIRST_MEMORY = 2 };

static struct {
    uint32_t wanted, added;
    bool is_member[MOST_DEVICES], is_bound[MOST_DEVICES];
} group;

/* What is never released shows in the ledger. */
static void count_handles(int change) {
    atomic_fetch_add(ledger("multicast_handles"), (uint64_t)(int64_t)change);
}

CUresult cuMulticastGetGranularity(size_t *bytes, const CUmulticastObjectProp *properties,
                                   CUmulticastGranularity_flags which) {
    ENTER(NEEDS_INIT);
    *bytes = GRANULARITY;
    return properties->numDevices > 0 && which <= 1 ? leave(CUDA_SUCCESS) : reject(ERROR_INVALID_VALUE);
}

CUresult cuMulticastCreate(CUmemGenericAllocationHandle *handle, const CUmulticastObjectProp *properties) {
    ENTER(NEEDS_INIT);
    if (properties->numDevices < 2 || properties->size == 0 || properties->size % GRANULARITY != 0 ||
        group.wanted > 0) {
        return reject(ERROR_INVALID_VALUE);
    }
    group.wanted = properties->numDevices;
    *handle = GROUP;
    count_handles(1);
    return leave(CUDA_SUCCESS);
}

CUresult cuMulticastAddDevice(CUmemGenericAllocationHandle handle, CUdevice device) {
    ENTER(NEEDS_INIT);
    if (handle != GROUP || device_at(device) == NULL || group.is_member[device] ||
        group.added == group.wanted) {
        return reject(ERROR_INVALID_VALUE);
    }
    group.is_member[device] = true;
    group.added++;
    return leave(CUDA_SUCCESS);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    ENTER(NEEDS_INIT);
    if (bytes % GRANULARITY != 0 || flags != 0 || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
        device_at(properties->location.id) == NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    *handle = FIRST_MEMORY + (uint64_t)properties->location.id;
    count_handles(1);
    return leave(CUDA_SUCCESS);
}

/* The real driver would wait for ever for a GPU that has not been added. */
CUresult cuMulticastBindMem(CUmemGenericAllocationHandle handle, size_t offset,
                            CUmemGenericAllocationHandle memory, size_t memory_offset, size_t bytes,
                            unsigned long long flags) {
    ENTER(NEEDS_INIT);
    const uint64_t device = memory - FIRST_MEMORY;
    if (handle != GROUP || group.added < group.wanted || device >= MOST_DEVICES || !group.is_member[device] ||
        (offset | memory_offset | bytes) % GRANULARITY != 0 || flags != 0) {
        return reject(ERROR_INVALID_VALUE);
    }
    group.is_bound[device] = machine()->multicast_error == 0;
    count_handles(group.is_bound[device]);
    return leave(machine()->multicast_error);
}

CUresult cuMulticastUnbind(CUmemGenericAllocationHandle handle, CUdevice device, size_t offset,
                           size_t bytes) {
    ENTER(NEEDS_INIT);
    if (handle != GROUP || device_at(device) == NULL || !group.is_bound[device] ||
        (offset | bytes) % GRANULARITY != 0) {
        return reject(ERROR_INVALID_VALUE);
    }
    group.is_bound[device] = false;
    count_handles(-1);
    return leave(CUDA_SUCCESS);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    ENTER(NEEDS_INIT);
    if (handle == GROUP) {
        group = (__typeof__(group)){0};
    }
    count_handles(-1);
    return leave(CUDA_SUCCESS);
}
