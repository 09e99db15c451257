#include "cuda/memory.h"

#include "common/calls.h"
#include "common/ledger.h"
#include "cuda/deferred.h"
#include "cuda/scheduler.h"
#include "preload/hooks.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    CELL_ALIGNMENT = 4096,
    HOST_ALLOC_FLAGS = 0x07,
    HOST_REGISTER_FLAGS = 0x0F
};

typedef enum { FROM_DEVICE_ALLOC, FROM_HOST_ALLOC, FROM_REGISTER } Origin;

typedef struct Region {
    struct Region *next;
    Origin origin;
    uint8_t *start;
    size_t bytes;
    size_t mapped_bytes; /* from `start`; no other memory can lie within them */
    Place place;
} Region;

static Region *regions;
static uint64_t pinned_bytes;

__attribute__((destructor)) static void count_leaks(void) {
    static const char *const makers[] = {[FROM_DEVICE_ALLOC] = "cuMemAlloc_v2",
                                         [FROM_HOST_ALLOC] = "cuMemHostAlloc",
                                         [FROM_REGISTER] = "cuMemHostRegister_v2"};
    for (const Region *region = regions; region != NULL; region = region->next) {
        ++*ledger("leak %s %d", makers[region->origin], (int)getpid());
    }
}

static uint8_t *pointer_to(CUdeviceptr address) {
    return (uint8_t *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): the ABI passes integers */
}

static Region *overlapping(uintptr_t address, size_t bytes) {
    for (Region *region = regions; region != NULL; region = region->next) {
        const uintptr_t start = (uintptr_t)region->start;
        if (address < start + region->mapped_bytes && start < address + bytes) {
            return region;
        }
    }
    return NULL;
}

static bool is_mapped(CUdeviceptr address, size_t bytes) {
    const size_t into_page = address % (size_t)sysconf(_SC_PAGESIZE);
    return address != 0 && address + bytes >= address &&
           msync(pointer_to(address - into_page), into_page + bytes, MS_ASYNC) == 0;
}

bool locate(CUdeviceptr address, uint64_t bytes, Place *place) {
    const Region *const region = overlapping(address, 1);
    if (region == NULL) {
        *place = (Place){.data = pointer_to(address), .kind = MEMORY_PAGEABLE, .node = UNKNOWN_NODE};
        return is_mapped(address, bytes);
    }
    const size_t offset = address - (uintptr_t)region->start;
    *place = region->place;
    place->data += offset;
    place->cell += offset;
    return offset <= region->bytes && bytes <= region->bytes - offset;
}

uint8_t *data_of_cell(const Device *device, uint64_t cell) {
    for (const Region *region = regions; region != NULL; region = region->next) {
        if (region->place.device == device && cell - region->place.cell < region->bytes) {
            return region->place.data + (cell - region->place.cell);
        }
    }
    return NULL;
}

uint8_t *use_sparsely(uint8_t *data, uint64_t bytes) {
    const size_t into_page = (uintptr_t)data % CELL_ALIGNMENT;
    if (data != NULL) {
        madvise(data - into_page, into_page + bytes, MADV_NOHUGEPAGE);
    }
    return data;
}

/* The lowest place that has room. Only a GPU with bad cells needs to know. */
static uint64_t first_free_cell(size_t bytes) {
    uint64_t cell = 0;
    for (const Region *region = gpu_of(current)->bad_cell_count > 0 ? regions : NULL; region != NULL;) {
        const bool is_in_the_way = region->place.device == current &&
                                   cell < region->place.cell + region->bytes &&
                                   region->place.cell < cell + bytes;
        cell = is_in_the_way ? (region->place.cell + region->bytes + CELL_ALIGNMENT - 1) / CELL_ALIGNMENT *
                                   CELL_ALIGNMENT
                             : cell;
        region = is_in_the_way ? regions : region->next;
    }
    return cell;
}

static void add_region(Region region) {
    region.next = regions;
    regions = allocate_zeroed(sizeof(Region));
    *regions = region;
}

static void pin(Origin origin, uint8_t *start, size_t bytes, MemoryKind kind) {
    const int node = sim_numa_pin == NULL ? UNKNOWN_NODE : sim_numa_pin(start, bytes);
    add_region((Region){NULL, origin, start, bytes, bytes, {.data = start, .kind = kind, .node = node}});
    pinned_bytes += bytes;
    ++*ledger("host_pins");
    Counter *const peak = ledger("peak_pinned_bytes");
    uint64_t seen = *peak;
    while (seen < pinned_bytes && !atomic_compare_exchange_weak(peak, &seen, pinned_bytes)) {
    }
}

/* Like the real calls, waits for the work that may still use the memory. */
static CUresult release(const void *start, Origin origin, CUresult unknown) {
    Region **link = &regions;
    while (*link != NULL && ((*link)->start != start || (*link)->origin != origin)) {
        link = &(*link)->next;
    }
    Region *const region = *link;
    if (region == NULL) {
        return reject(unknown);
    }
    const CUresult status = synchronize(NULL);
    if (origin == FROM_DEVICE_ALLOC) {
        driver.devices[region->place.device - driver.devices].allocated_bytes -= region->bytes;
    } else {
        pinned_bytes -= region->bytes;
    }
    if (origin != FROM_REGISTER) {
        discard_deferred(region->start, region->mapped_bytes);
        munmap(region->start, region->mapped_bytes);
    }
    *link = region->next;
    free(region);
    return leave(status);
}

static uint8_t *map_lazily(size_t bytes, int protection) {
    void *const start = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    madvise(start, bytes, MADV_HUGEPAGE);
    return start;
}

static size_t whole_huge_pages(size_t bytes) {
    return (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

static uint64_t free_device_bytes(void) {
    return current->partition->free_memory - current->allocated_bytes;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    ENTER(NEEDS_CONTEXT);
    if (free_bytes != NULL) {
        *free_bytes = free_device_bytes();
    }
    if (total_bytes != NULL) {
        *total_bytes = current->partition->memory;
    }
    return leave(CUDA_SUCCESS);
}

/* The caller gets addresses that fault when the CPU touches them. The data lies after them. */
CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    if (address == NULL || bytes == 0) {
        return reject(ERROR_INVALID_VALUE);
    }
    const size_t span = whole_huge_pages(bytes);
    const size_t mapped_bytes = 2 * span + HUGE_PAGE_BYTES;
    uint8_t *const start = bytes > free_device_bytes() ? NULL : map_lazily(mapped_bytes, PROT_NONE);
    if (start == NULL) {
        return leave(CUDA_ERROR_OUT_OF_MEMORY);
    }
    uint8_t *const data = start + span + (whole_huge_pages((uintptr_t)start) - (uintptr_t)start);
    if (mprotect(data, bytes, PROT_READ | PROT_WRITE) != 0) {
        munmap(start, mapped_bytes);
        return leave(CUDA_ERROR_OUT_OF_MEMORY);
    }
    const Place place = {.device = current,
                         .data = data,
                         .kind = MEMORY_DEVICE,
                         .node = UNKNOWN_NODE,
                         .cell = first_free_cell(bytes)};
    add_region((Region){NULL, FROM_DEVICE_ALLOC, start, bytes, mapped_bytes, place});
    current->allocated_bytes += bytes;
    ++*ledger("device_allocations");
    *address = (uintptr_t)start;
    return leave(CUDA_SUCCESS);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER(NEEDS_CONTEXT);
    return address == 0 ? leave(CUDA_SUCCESS)
                        : release(pointer_to(address), FROM_DEVICE_ALLOC, ERROR_INVALID_VALUE);
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned int flags) {
    ENTER(NEEDS_CONTEXT);
    if (pointer == NULL || bytes == 0 || flags > HOST_ALLOC_FLAGS) {
        return reject(ERROR_INVALID_VALUE);
    }
    uint8_t *const start = map_lazily(bytes, PROT_READ | PROT_WRITE);
    if (start == NULL) {
        return leave(CUDA_ERROR_OUT_OF_MEMORY);
    }
    const bool combined = (flags & CU_MEMHOSTALLOC_WRITECOMBINED) != 0;
    pin(FROM_HOST_ALLOC, start, bytes, combined ? MEMORY_WRITE_COMBINED : MEMORY_PINNED);
    *pointer = start;
    return leave(CUDA_SUCCESS);
}

CUresult cuMemFreeHost(void *pointer) {
    ENTER(NEEDS_CONTEXT);
    return pointer == NULL ? leave(CUDA_SUCCESS) : release(pointer, FROM_HOST_ALLOC, ERROR_INVALID_VALUE);
}

/* Whether a write to the first byte also shows further on, near enough for a CPU's cache to hold it all. */
static bool is_aliased(volatile uint8_t *start, size_t bytes) {
    bool found = false;
    for (size_t period = 4096; period < bytes && period <= HUGE_PAGE_BYTES; period *= 2) {
        const uint8_t before = start[period];
        start[0] ^= 1;
        found = found || start[period] != before;
        start[0] ^= 1;
    }
    return found;
}

CUresult cuMemHostRegister_v2(void *pointer, size_t bytes, unsigned int flags) {
    ENTER(NEEDS_CONTEXT);
    if (bytes == 0 || flags > HOST_REGISTER_FLAGS || !is_mapped((uintptr_t)pointer, bytes)) {
        return reject(ERROR_INVALID_VALUE);
    }
    const Region *const other = overlapping((uintptr_t)pointer, bytes);
    if (other != NULL) {
        return reject(other->origin == FROM_REGISTER ? ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                                     : ERROR_INVALID_VALUE);
    }
    if (machine()->confidential) {
        return leave(ERROR_NOT_SUPPORTED);
    }
    if (machine()->register_error == CUDA_SUCCESS) {
        pin(FROM_REGISTER, pointer, bytes, is_aliased(pointer, bytes) ? MEMORY_ALIASED : MEMORY_PINNED);
    }
    return leave(machine()->register_error);
}

CUresult cuMemHostUnregister(void *pointer) {
    ENTER(NEEDS_CONTEXT);
    return release(pointer, FROM_REGISTER, ERROR_HOST_MEMORY_NOT_REGISTERED);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned int flags) {
    ENTER(NEEDS_CONTEXT);
    const Region *const region = overlapping((uintptr_t)pointer, 1);
    if (address == NULL || flags != 0 || region == NULL || region->origin == FROM_DEVICE_ALLOC) {
        return reject(ERROR_INVALID_VALUE);
    }
    *address = (uintptr_t)pointer;
    return leave(CUDA_SUCCESS);
}
