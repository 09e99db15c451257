/* D3D12's buffers. All start in the common state, which copies promote and each submission restores. */
#include "backend/d3d12/d3d12.h"

#include <stdlib.h>

/* The largest resource that every adapter must allow. */
#define PIECE_BYTES (128 * MIB)

bool d3d12_free_bytes(Driver *driver, Ordinal device, uint64_t *bytes, Error *error) {
    (void)error;
    const D3d12Gpu *const gpu = d3d12_gpu(driver, device);
    const uint64_t budget = runtime_budget((D3d12 *)driver, gpu);
    *bytes = MIN(budget, gpu->memory_bytes - MIN(gpu->allocated_bytes, gpu->memory_bytes));
    return true;
}

static D3D12_RESOURCE_DESC describe_buffer(uint64_t bytes, D3D12_RESOURCE_FLAGS flags) {
    return (D3D12_RESOURCE_DESC){.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
                                 .Width = bytes,
                                 .Height = 1,
                                 .DepthOrArraySize = 1,
                                 .MipLevels = 1,
                                 .SampleDesc = {.Count = 1},
                                 .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
                                 .Flags = flags};
}

static D3D12_HEAP_PROPERTIES describe_heap(const D3d12Gpu *gpu, D3D12_HEAP_TYPE type) {
    return (D3D12_HEAP_PROPERTIES){
        .Type = type, .CreationNodeMask = BIT(gpu->node), .VisibleNodeMask = BIT(gpu->node)};
}

/* Host buffers use a custom heap: an upload heap is only a source, and a read-back heap only a target. */
static D3D12_HEAP_PROPERTIES heap_for(const D3d12Gpu *gpu, Place place) {
    D3D12_HEAP_PROPERTIES heap =
        describe_heap(gpu, place.on_host ? D3D12_HEAP_TYPE_CUSTOM : D3D12_HEAP_TYPE_DEFAULT);
    if (place.on_host) {
        heap.MemoryPoolPreference = D3D12_MEMORY_POOL_L0;
        heap.CPUPageProperty = place.memory == MEMORY_WRITE_COMBINED ? D3D12_CPU_PAGE_PROPERTY_WRITE_COMBINE
                                                                     : D3D12_CPU_PAGE_PROPERTY_WRITE_BACK;
    } else if (gpu->adapter->sharing >= D3D12_CROSS_NODE_SHARING_TIER_1) {
        heap.VisibleNodeMask = (uint32_t)((UINT64_C(1) << gpu->adapter->node_count) - 1);
    }
    return heap;
}

static bool create_committed(const D3d12Adapter *adapter, D3D12_HEAP_PROPERTIES heap, uint64_t bytes,
                             D3D12_RESOURCE_STATES state, ID3D12Resource **resource, Error *error) {
    const D3D12_RESOURCE_DESC buffer = describe_buffer(bytes, D3D12_RESOURCE_FLAG_NONE);
    return D3D(ID3D12Device_CreateCommittedResource, adapter->device, &heap, D3D12_HEAP_FLAG_NONE, &buffer,
               state, NULL, &IID_ID3D12Resource, (void **)resource);
}

bool d3d12_create_readback(const D3d12Gpu *gpu, uint64_t bytes, ID3D12Resource **resource, Error *error) {
    return create_committed(gpu->adapter, describe_heap(gpu, D3D12_HEAP_TYPE_READBACK), bytes,
                            D3D12_RESOURCE_STATE_COPY_DEST, resource, error);
}

static D3d12Buffer *new_buffer(Driver *driver, Place place, uint64_t bytes) {
    D3d12Buffer *const owned = allocate(1, sizeof *owned);
    owned->buffer = buffer_in_pieces(place, bytes, PIECE_BYTES);
    owned->pieces = allocate(owned->buffer.piece_count, sizeof(ID3D12Resource *));
    d3d12_gpu(driver, place.device)->allocated_bytes += place.on_host ? 0 : owned->buffer.bytes;
    return owned;
}

Buffer *d3d12_allocate(Driver *driver, Place place, uint64_t bytes, Error *error) {
    if (place_is_pageable(place)) {
        return host_allocate(driver->host, place, bytes, false, error);
    }
    const D3d12Gpu *const gpu = d3d12_gpu(driver, place.device);
    const D3d12Adapter *const adapter = gpu->adapter;
    D3d12Buffer *const owned = new_buffer(driver, place, bytes);
    Buffer *const buffer = &owned->buffer;
    for (uint32_t i = 0; i < buffer->piece_count; i++) {
        if (!create_committed(adapter, heap_for(gpu, place),
                              MIN(buffer->bytes - i * PIECE_BYTES, PIECE_BYTES), D3D12_RESOURCE_STATE_COMMON,
                              &owned->pieces[i], error) ||
            (place.on_host &&
             !D3D(ID3D12Resource_Map, owned->pieces[i], 0, NULL, (void **)&buffer->pieces[i]))) {
            d3d12_release(driver, buffer);
            return NULL;
        }
    }
    return buffer;
}

/* Microsoft intends OpenExistingHeapFromAddress for diagnostics, and vkd3d lacks it. */
Buffer *d3d12_pin(Driver *driver, Ordinal device, Buffer *pageable, Error *error) {
    (void)driver, (void)device, (void)pageable;
    return FAIL_NULL(error, CAUSE_UNSUPPORTED, "D3D12 copies only from memory that it allocated");
}

/* Takes the heap over, and releases it on failure. */
static Buffer *place_in(Driver *driver, Ordinal device, ID3D12Heap *heap, uint64_t bytes) {
    D3d12Buffer *const owned = new_buffer(driver, place_pinned_for(device), bytes);
    const D3D12_RESOURCE_DESC buffer = describe_buffer(bytes, D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER);
    owned->shared_heap = heap;
    if (FAILED(ID3D12Device_CreatePlacedResource(d3d12_gpu(driver, device)->adapter->device, heap, 0, &buffer,
                                                 D3D12_RESOURCE_STATE_COMMON, NULL, &IID_ID3D12Resource,
                                                 (void **)&owned->pieces[0]))) {
        d3d12_release(driver, &owned->buffer);
        return NULL;
    }
    return &owned->buffer;
}

/* A cross-adapter heap lies in host memory, but the CPU cannot map it. */
bool d3d12_share(Driver *driver, const Ordinal devices[2], uint64_t bytes, Buffer *views[2]) {
    const D3d12Gpu *const owner = d3d12_gpu(driver, devices[0]);
    const D3d12Gpu *const other = d3d12_gpu(driver, devices[1]);
    const D3D12_HEAP_DESC description = {
        .SizeInBytes = round_up(bytes, D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT),
        .Properties = describe_heap(owner, D3D12_HEAP_TYPE_DEFAULT),
        .Flags = D3D12_HEAP_FLAG_SHARED | D3D12_HEAP_FLAG_SHARED_CROSS_ADAPTER};
    ID3D12Heap *heap = NULL;
    /* An opened heap inherits its node masks, and only the first node's are sure to mean the same there. */
    if (owner->adapter == other->adapter || owner->node != 0 || other->node != 0 ||
        FAILED(
            ID3D12Device_CreateHeap(owner->adapter->device, &description, &IID_ID3D12Heap, (void **)&heap))) {
        return false;
    }
    ID3D12Heap *const opened = runtime_share(heap, owner->adapter->device, other->adapter->device);
    views[1] = opened != NULL ? place_in(driver, devices[1], opened, bytes) : NULL;
    if (views[1] == NULL) {
        d3d12_release_object(heap);
        return false;
    }
    views[0] = place_in(driver, devices[0], heap, bytes);
    if (views[0] == NULL) {
        d3d12_release(driver, views[1]);
    }
    return views[0] != NULL;
}

void d3d12_release(Driver *driver, Buffer *buffer) {
    if (buffer == NULL || place_is_pageable(buffer->place)) {
        host_release(buffer);
        return;
    }
    D3d12Buffer *const owned = (D3d12Buffer *)buffer;
    for (uint32_t i = 0; i < buffer->piece_count; i++) {
        d3d12_release_object(owned->pieces[i]);
    }
    d3d12_release_object(owned->shared_heap);
    d3d12_gpu(driver, buffer->place.device)->allocated_bytes -= buffer->place.on_host ? 0 : buffer->bytes;
    free(owned->pieces);
    free(buffer->pieces);
    free(owned);
}
