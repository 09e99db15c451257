/* Allocating, pinning and releasing CUDA's buffers. */
#include "backend/cuda/cuda.h"

#include <stdlib.h>

bool cuda_free_bytes(Driver *driver, Ordinal device, uint64_t *bytes, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    size_t free_bytes = 0;
    size_t total = 0;
    const bool ok =
        CU(cuCtxSetCurrent, cuda->gpus[device].context) && CU(cuMemGetInfo_v2, &free_bytes, &total);
    *bytes = free_bytes;
    return ok;
}

static bool register_memory(Cuda *cuda, CudaBuffer *owned, Error *error) {
    owned->registered = CU(cuMemHostRegister_v2, owned->buffer.pieces[0], owned->buffer.piece_bytes,
                           CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    return owned->registered;
}

static bool allocate_in_driver(Cuda *cuda, CudaBuffer *owned, Error *error) {
    Buffer *const buffer = &owned->buffer;
    const unsigned int combined =
        buffer->place.memory == MEMORY_WRITE_COMBINED ? CU_MEMHOSTALLOC_WRITECOMBINED : 0;
    void *memory = NULL;
    buffer->piece_bytes = buffer->bytes + LEAD_IN_BYTES;
    if (!CU(cuMemHostAlloc, &memory, buffer->piece_bytes,
            CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | combined)) {
        return false;
    }
    owned->from_driver = true;
    buffer->pieces = allocate(1, sizeof *buffer->pieces);
    buffer->pieces[0] = memory;
    return true;
}

static bool registering_pins(const Cuda *cuda, const CudaBuffer *owned) {
    return !cuda->driver.confidential && !cuda->gpus[owned->buffer.place.device].uses_host_page_tables;
}

/* A refusal carries no error code, since it says nothing against the machine. */
static bool allocate_aliased(Cuda *cuda, CudaBuffer *owned, Error *error) {
    if (!registering_pins(cuda, owned)) {
        return FAIL(error, CAUSE_UNSUPPORTED, "aliased memory cannot be pinned %s",
                    cuda->driver.confidential ? "under confidential computing"
                                              : "for a GPU that uses the host's page tables");
    }
    return host_map_aliased(&owned->buffer, LEAD_IN_BYTES, error) &&
           (register_memory(cuda, owned, error) ||
            FAIL(error, CAUSE_UNSUPPORTED, "the driver would not pin aliased memory: %s", error->text));
}

/* Mapping huge pages and registering them is ten times quicker than cuMemHostAlloc, and copies are as fast.
 * Not every platform can register memory, so cuMemHostAlloc is the fallback. */
static bool allocate_pinned(Cuda *cuda, CudaBuffer *owned, Error *error) {
    if (owned->buffer.place.memory == MEMORY_ALIASED) {
        return allocate_aliased(cuda, owned, error);
    }
    if (owned->buffer.place.memory == MEMORY_PINNED && registering_pins(cuda, owned)) {
        if (!host_map(cuda->driver.host, &owned->buffer, LEAD_IN_BYTES, true, error)) {
            return false;
        }
        if (register_memory(cuda, owned, &(Error){0})) {
            return true;
        }
        host_unmap(&owned->buffer, LEAD_IN_BYTES);
    }
    return allocate_in_driver(cuda, owned, error);
}

Buffer *cuda_allocate(Driver *driver, Place place, uint64_t bytes, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    CudaBuffer *const owned = allocate(1, sizeof *owned);
    Buffer *const buffer = &owned->buffer;
    *buffer = (Buffer){.place = place, .bytes = round_up(bytes, SLOT_ALIGNMENT)};
    bool ok = CU(cuCtxSetCurrent, cuda->gpus[place.device].context);
    if (!place.on_host) {
        ok = ok && CU(cuMemAlloc_v2, &owned->address, buffer->bytes + (place.is_exact ? 0 : LEAD_IN_BYTES));
    } else if (place.memory == MEMORY_PAGEABLE) {
        ok = ok && host_map(driver->host, buffer, LEAD_IN_BYTES, false, error);
    } else {
        ok = ok && allocate_pinned(cuda, owned, error) &&
             CU(cuMemHostGetDevicePointer_v2, &owned->address, buffer->pieces[0], 0);
    }
    if (!ok) {
        cuda_release(driver, buffer);
        return NULL;
    }
    return buffer;
}

Buffer *cuda_pin(Driver *driver, Ordinal device, Buffer *pageable, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    CudaBuffer *const owned = allocate(1, sizeof *owned);
    owned->buffer = *pageable;
    owned->buffer.place.device = device;
    owned->buffer.place.memory = MEMORY_PINNED;
    owned->borrowed = true;

    if (CU(cuCtxSetCurrent, cuda->gpus[device].context) &&
        (pageable->is_pinned || register_memory(cuda, owned, error)) &&
        CU(cuMemHostGetDevicePointer_v2, &owned->address, pageable->pieces[0], 0)) {
        pageable->is_pinned = true;
        return &owned->buffer;
    }
    cuda_release(driver, &owned->buffer);
    return NULL;
}

/* Errors are not reported: whatever is wrong will fail the next call that matters. */
void cuda_release(Driver *driver, Buffer *buffer) {
    if (buffer == NULL) {
        return;
    }
    Cuda *const cuda = (Cuda *)driver;
    CudaBuffer *const owned = (CudaBuffer *)buffer;
    cuda->cuCtxSetCurrent(cuda->gpus[buffer->place.device].context);
    void *const memory = buffer->pieces != NULL ? buffer->pieces[0] : NULL;
    if (owned->registered) {
        cuda->cuMemHostUnregister(memory);
    }
    if (owned->from_driver) {
        cuda->cuMemFreeHost(memory);
        free(buffer->pieces);
    } else if (buffer->pieces != NULL && !owned->borrowed) {
        host_unmap(buffer, LEAD_IN_BYTES);
    } else if (!buffer->place.on_host && owned->address != 0) {
        cuda->cuMemFree_v2(owned->address);
    }
    free(owned);
}

CUdeviceptr cuda_kernel_address(Region region) {
    return region.buffer == NULL ? 0 : ((const CudaBuffer *)region.buffer)->address + region.offset;
}

CUdeviceptr cuda_engine_address(Region region) {
    return region.buffer->place.on_host ? (uintptr_t)region.buffer->pieces[0] + region.offset
                                        : cuda_kernel_address(region);
}
