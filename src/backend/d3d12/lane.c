/* Recording copies in batches, submitting them and waiting for them. */
#include "backend/d3d12/d3d12.h"

#include "os/system.h"

/* Windows resets a GPU whose submission lasts two seconds. Batches of these sizes last about a quarter of a
 * second on the slowest link, Gen1 x1, and within a software device. */
#define LINK_BATCH_BYTES (64 * MIB)
#define LOCAL_BATCH_BYTES (512 * MIB)

static const D3D12_COMMAND_LIST_TYPE list_types[ENGINE_COUNT] = {
    D3D12_COMMAND_LIST_TYPE_DIRECT, D3D12_COMMAND_LIST_TYPE_COMPUTE, D3D12_COMMAND_LIST_TYPE_COPY};

bool submission_begin(Driver *driver, const Transfer *transfer, uint32_t lane, Engine engine, uint32_t queue,
                      Submission *submission, Error *error) {
    D3d12Gpu *const gpu = d3d12_gpu(driver, transfer->device);
    const D3d12Adapter *const adapter = gpu->adapter;
    ID3D12CommandQueue **const slot = &gpu->queues[engine][queue];
    ID3D12Fence **const fence = &gpu->lanes[lane].fence;
    const D3D12_COMMAND_QUEUE_DESC description = {.Type = list_types[engine], .NodeMask = BIT(gpu->node)};
    const bool ok = (*slot != NULL || D3D(ID3D12Device_CreateCommandQueue, adapter->device, &description,
                                          &IID_ID3D12CommandQueue, (void **)slot)) &&
                    (*fence != NULL || D3D(ID3D12Device_CreateFence, adapter->device, 0,
                                           D3D12_FENCE_FLAG_NONE, &IID_ID3D12Fence, (void **)fence));
    *submission = (Submission){
        .transfer = transfer, .gpu = gpu, .lane = &gpu->lanes[lane], .engine = engine, .queue = *slot};
    return ok;
}

uint64_t submission_batch_bytes(const Transfer *transfer) {
    return transfer_crosses_link(transfer) ? LINK_BATCH_BYTES : LOCAL_BATCH_BYTES;
}

bool submission_is_recorded(const Submission *submission) {
    return submission->recorded_bytes == submission->transfer->layout.bytes * submission->transfer->copies;
}

/* The lane was idle when the submission began, so none of its allocators is in use. */
static ID3D12GraphicsCommandList *open_batch(const Submission *submission, Error *error) {
    const D3d12Adapter *const adapter = submission->gpu->adapter;
    const D3D12_COMMAND_LIST_TYPE type = list_types[submission->engine];
    D3d12Batch **const batches = &submission->lane->batches[submission->engine];
    size_t *const count = &submission->lane->batch_counts[submission->engine];
    if (submission->recorded < *count) {
        const D3d12Batch *const used = &(*batches)[submission->recorded];
        return D3D(ID3D12CommandAllocator_Reset, used->allocator) &&
                       D3D(ID3D12GraphicsCommandList_Reset, used->list, used->allocator, NULL)
                   ? used->list
                   : NULL;
    }
    D3d12Batch fresh = {0};
    if (!D3D(ID3D12Device_CreateCommandAllocator, adapter->device, type, &IID_ID3D12CommandAllocator,
             (void **)&fresh.allocator) ||
        !D3D(ID3D12Device_CreateCommandList, adapter->device, BIT(submission->gpu->node), type,
             fresh.allocator, NULL, &IID_ID3D12GraphicsCommandList, (void **)&fresh.list)) {
        d3d12_release_object(fresh.allocator);
        return NULL;
    }
    *APPEND(*batches, *count) = fresh;
    return fresh.list;
}

static ID3D12Resource *locate(Region *region, uint64_t *bytes) {
    return ((const D3d12Buffer *)region->buffer)->pieces[region_enter_piece(region, bytes)];
}

static void transition(ID3D12GraphicsCommandList *list, ID3D12Resource *resource,
                       D3D12_RESOURCE_STATES before, D3D12_RESOURCE_STATES after) {
    const D3D12_RESOURCE_BARRIER barrier = {
        .Type = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
        .Transition = {resource, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, before, after}};
    ID3D12GraphicsCommandList_ResourceBarrier(list, 1, &barrier);
}

/* Returns the bytes recorded: up to the end of a copy or of a piece. */
static uint64_t record_copy(const Submission *submission, ID3D12GraphicsCommandList *list, uint64_t most) {
    const Layout layout = submission->transfer->layout;
    const uint64_t within = submission->recorded_bytes % layout.bytes;
    const uint64_t offset =
        layout_offset(layout, (uint32_t)(submission->recorded_bytes / layout.bytes)) + within;
    Region from = region_at(submission->transfer->source, offset);
    Region to = region_at(submission->transfer->destination, offset);
    uint64_t bytes = MIN(layout.bytes - within, most);
    ID3D12Resource *const source = locate(&from, &bytes);
    ID3D12Resource *const destination = locate(&to, &bytes);
    /* The barriers make each copy wait for the one before, as on a CUDA stream. Tier 1 of cross-node sharing
     * allows no barrier on another node's buffer, so a push puts them on its source. */
    const bool pushes = to.buffer->place.device != submission->transfer->device;
    ID3D12Resource *const guarded = pushes ? source : destination;
    const D3D12_RESOURCE_STATES state =
        pushes ? D3D12_RESOURCE_STATE_COPY_SOURCE : D3D12_RESOURCE_STATE_COPY_DEST;
    transition(list, guarded, D3D12_RESOURCE_STATE_COMMON, state);
    ID3D12GraphicsCommandList_CopyBufferRegion(list, destination, to.offset, source, from.offset, bytes);
    transition(list, guarded, state, D3D12_RESOURCE_STATE_COMMON);
    return bytes;
}

bool submission_record(Submission *submission, ID3D12QueryHeap *timestamps, Error *error) {
    const D3d12Adapter *const adapter = submission->gpu->adapter;
    ID3D12GraphicsCommandList *const list = open_batch(submission, error);
    if (list == NULL) {
        return false;
    }
    if (timestamps != NULL) {
        ID3D12GraphicsCommandList_EndQuery(list, timestamps, D3D12_QUERY_TYPE_TIMESTAMP, 0);
    }
    const uint64_t end = submission->recorded_bytes + submission_batch_bytes(submission->transfer);
    while (submission->recorded_bytes < end && !submission_is_recorded(submission)) {
        submission->recorded_bytes += record_copy(submission, list, end - submission->recorded_bytes);
    }
    if (timestamps != NULL) {
        ID3D12GraphicsCommandList_EndQuery(list, timestamps, D3D12_QUERY_TYPE_TIMESTAMP, 1);
        ID3D12GraphicsCommandList_ResolveQueryData(list, timestamps, D3D12_QUERY_TYPE_TIMESTAMP, 0, 2,
                                                   submission->gpu->ticks, 0);
    }
    submission->recorded++;
    return D3D(ID3D12GraphicsCommandList_Close, list);
}

bool submission_execute(Submission *submission, Error *error) {
    const D3d12Adapter *const adapter = submission->gpu->adapter;
    ID3D12CommandList *list =
        (ID3D12CommandList *)submission->lane->batches[submission->engine][submission->submitted++].list;
    ID3D12CommandQueue_ExecuteCommandLists(submission->queue, 1, &list);
    return D3D(ID3D12CommandQueue_Signal, submission->queue, submission->lane->fence,
               ++submission->lane->signalled);
}

bool d3d12_poll(const D3d12Gpu *gpu, const D3d12Lane *lane, bool *idle, Error *error) {
    const uint64_t completed = ID3D12Fence_GetCompletedValue(lane->fence);
    *idle = completed >= lane->signalled;
    /* A removed device sets all its fences to this. */
    return completed != UINT64_MAX ||
           d3d12_succeeded(gpu->adapter->device, (HRESULT)DEVICE_REMOVED, "waiting for a copy", error);
}

/* Polled, since waking from an event takes as long as a small copy. */
bool d3d12_wait(Driver *driver, Ordinal device, uint32_t lane, Error *error) {
    const D3d12Gpu *const gpu = d3d12_gpu(driver, device);
    bool idle = false;
    while (d3d12_poll(gpu, &gpu->lanes[lane], &idle, error)) {
        if (idle) {
            return true;
        }
        os_yield();
    }
    return false;
}
