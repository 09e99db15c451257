/* Command allocators, query heaps and command lists: what can be checked while recording. */
#include "device.h"

#include <stdlib.h>

static const Class allocator_class;

static HRESULT STDMETHODCALLTYPE reset_allocator(ID3D12CommandAllocator *self) {
    LOCKED();
    Allocator *const allocator = (Allocator *)self;
    if (!object_is(self, &allocator_class) ||
        !rule(!allocator->recording, "an allocator is reset while a list records into it") ||
        !rule(allocator->object.in_flight == 0, "an allocator is reset while its lists are in flight")) {
        return E_FAIL;
    }
    allocator->resets++;
    return S_OK;
}

static void destroy_query_heap(void *object) {
    free(((QueryHeap *)object)->ticks);
}

static ID3D12CommandAllocatorVtbl allocator_methods = {.Reset = reset_allocator};
static ID3D12QueryHeapVtbl query_heap_methods;
static const Class allocator_class = {"command allocator",
                                      sizeof(Allocator),
                                      &allocator_methods,
                                      sizeof allocator_methods,
                                      {&IID_ID3D12CommandAllocator},
                                      NULL};
static const Class query_heap_class = {"query heap",           sizeof(QueryHeap),
                                       &query_heap_methods,    sizeof query_heap_methods,
                                       {&IID_ID3D12QueryHeap}, destroy_query_heap};

HRESULT STDMETHODCALLTYPE create_allocator(ID3D12Device *self, D3D12_COMMAND_LIST_TYPE type, REFIID iid,
                                           void **out) {
    LOCKED();
    const HRESULT result = device_admits(self, is_queue_type(type));
    if (FAILED(result)) {
        return result;
    }
    Allocator *const allocator = object_create(&allocator_class, self);
    allocator->type = type;
    return object_hand_over(allocator, iid, out);
}

HRESULT STDMETHODCALLTYPE create_query_heap(ID3D12Device *self, const D3D12_QUERY_HEAP_DESC *desc, REFIID iid,
                                            void **out) {
    LOCKED();
    const Device *const device = (Device *)self;
    const HRESULT result = device_admits(
        self,
        is_one_node(device, desc->NodeMask) && rule(desc->Count > 0, "a query heap is empty") &&
            rule(desc->Type != D3D12_QUERY_HEAP_TYPE_COPY_QUEUE_TIMESTAMP || device->facts->copy_timestamps,
                 "a COPY_QUEUE_TIMESTAMP heap is made without CopyQueueTimestampQueriesSupported"));
    if (FAILED(result)) {
        return result;
    }
    QueryHeap *const heap = object_create(&query_heap_class, self);
    heap->desc = *desc;
    heap->ticks =
        memset(resize(NULL, desc->Count, sizeof *heap->ticks), 0, desc->Count * sizeof *heap->ticks);
    return object_hand_over(heap, iid, out);
}

static HRESULT STDMETHODCALLTYPE reset_list(ID3D12GraphicsCommandList *self, ID3D12CommandAllocator *into,
                                            ID3D12PipelineState *state) {
    LOCKED();
    (void)state;
    List *const list = (List *)self;
    Allocator *const allocator = (Allocator *)into;
    if (!object_is(list, &list_class) || !object_is(allocator, &allocator_class) ||
        !rule(!list->open && !list->invalid, "a list is reset that was not closed") ||
        !rule(allocator->type == list->type && device_of(allocator) == device_of(list),
              "a list and its allocator differ in type or device") ||
        !rule(!allocator->recording, "two lists record into one allocator")) {
        return E_INVALIDARG;
    }
    allocator->recording = list->open = true;
    list->allocator = allocator;
    list->allocator_resets = allocator->resets;
    list->count = 0;
    /* Work in flight keeps the last recording's counter. */
    if (list->executions == NULL || *list->executions > 0) {
        list->executions = calloc(1, sizeof *list->executions);
    }
    return S_OK;
}

static bool is_recording(const List *list) {
    return object_is(list, &list_class) &&
           rule(list->open, "a closed list is recorded into, or closed again");
}

static HRESULT STDMETHODCALLTYPE close_list(ID3D12GraphicsCommandList *self) {
    LOCKED();
    List *const list = (List *)self;
    if (!is_recording(list)) {
        return E_FAIL;
    }
    list->allocator->recording = list->open = false;
    return device_admits((ID3D12Device *)device_of(list), !list->invalid);
}

/* `lowest_tier` is the one from which this use may cross nodes. */
static bool can_reach(const List *list, const Resource *resource, uint64_t offset, uint64_t bytes,
                      D3D12_CROSS_NODE_SHARING_TIER lowest_tier) {
    if (!object_is(resource, &resource_class)) {
        return false;
    }
    const D3D12_HEAP_PROPERTIES *const heap = &resource->memory.desc.Properties;
    return rule(resource->device == device_of(list), "a list uses another device's buffer") &&
           rule(offset <= resource->width && bytes <= resource->width - offset,
                "a command overruns a buffer") &&
           rule((nodes_in(heap->VisibleNodeMask) & list->node_mask) != 0,
                "a list uses a buffer that its node cannot see") &&
           rule(nodes_in(heap->CreationNodeMask) == list->node_mask ||
                    resource->device->facts->tier >= (int)lowest_tier,
                "below tier 2, another node's buffer can only be a copy's destination");
}

static bool can_query(const List *list, const QueryHeap *heap, D3D12_QUERY_TYPE type, UINT first,
                      UINT count) {
    const D3D12_QUERY_HEAP_TYPE wanted = list->type == D3D12_COMMAND_LIST_TYPE_COPY
                                             ? D3D12_QUERY_HEAP_TYPE_COPY_QUEUE_TIMESTAMP
                                             : D3D12_QUERY_HEAP_TYPE_TIMESTAMP;
    return object_is(heap, &query_heap_class) &&
           rule(type == D3D12_QUERY_TYPE_TIMESTAMP && heap->desc.Type == wanted,
                "a query heap's type does not suit the list's") &&
           rule(device_of(heap) == device_of(list) && nodes_in(heap->desc.NodeMask) == list->node_mask,
                "a list uses another node's query heap") &&
           rule((uint64_t)first + count <= heap->desc.Count, "a query lies outside its heap");
}

static void record(List *list, bool is_valid, Command command) {
    if (is_recording(list) && is_valid) {
        *APPEND(list->commands, list->count) = command;
    } else {
        list->invalid = true;
    }
}

static void STDMETHODCALLTYPE copy_region(ID3D12GraphicsCommandList *self, ID3D12Resource *destination,
                                          UINT64 to_offset, ID3D12Resource *source, UINT64 from_offset,
                                          UINT64 bytes) {
    LOCKED();
    List *const list = (List *)self;
    Resource *const to = (Resource *)destination;
    Resource *const from = (Resource *)source;
    record(list,
           can_reach(list, to, to_offset, bytes, D3D12_CROSS_NODE_SHARING_TIER_1_EMULATED) &&
               can_reach(list, from, from_offset, bytes, D3D12_CROSS_NODE_SHARING_TIER_2),
           (Command){COMMAND_COPY, to, from, NULL, to_offset, from_offset, bytes, 0, 0});
}

static bool is_copy_state(D3D12_RESOURCE_STATES state) {
    return state == D3D12_RESOURCE_STATE_COMMON || state == D3D12_RESOURCE_STATE_COPY_DEST ||
           state == D3D12_RESOURCE_STATE_COPY_SOURCE;
}

static void STDMETHODCALLTYPE add_barriers(ID3D12GraphicsCommandList *self, UINT count,
                                           const D3D12_RESOURCE_BARRIER *barriers) {
    LOCKED();
    List *const list = (List *)self;
    for (UINT i = 0; i < count; i++) {
        const D3D12_RESOURCE_TRANSITION_BARRIER *const change = &barriers[i].Transition;
        Resource *const resource = (Resource *)change->pResource;
        record(
            list,
            rule(barriers[i].Type == D3D12_RESOURCE_BARRIER_TYPE_TRANSITION && barriers[i].Flags == 0 &&
                     is_copy_state(change->StateBefore) && is_copy_state(change->StateAfter) &&
                     change->StateBefore != change->StateAfter,
                 "a barrier is no whole transition between two of the states of a copy") &&
                can_reach(list, resource, 0, 0, D3D12_CROSS_NODE_SHARING_TIER_2) &&
                rule(!has_fixed_state(&resource->memory.desc), "an UPLOAD or READBACK buffer changes state"),
            (Command){COMMAND_BARRIER, resource, .before = change->StateBefore, .after = change->StateAfter});
    }
}

static void STDMETHODCALLTYPE end_query(ID3D12GraphicsCommandList *self, ID3D12QueryHeap *heap,
                                        D3D12_QUERY_TYPE type, UINT index) {
    LOCKED();
    record((List *)self, can_query((List *)self, (QueryHeap *)heap, type, index, 1),
           (Command){.kind = COMMAND_STAMP, .queries = (QueryHeap *)heap, .from_offset = index});
}

static void STDMETHODCALLTYPE resolve(ID3D12GraphicsCommandList *self, ID3D12QueryHeap *heap,
                                      D3D12_QUERY_TYPE type, UINT first, UINT count,
                                      ID3D12Resource *destination, UINT64 offset) {
    LOCKED();
    List *const list = (List *)self;
    const uint64_t bytes = count * sizeof(uint64_t);
    record(list,
           can_query(list, (QueryHeap *)heap, type, first, count) &&
               rule(offset % sizeof(uint64_t) == 0,
                    "queries are resolved to an offset that is no multiple of 8") &&
               can_reach(list, (Resource *)destination, offset, bytes, D3D12_CROSS_NODE_SHARING_TIER_2),
           (Command){COMMAND_RESOLVE, (Resource *)destination, NULL, (QueryHeap *)heap, offset, first, bytes,
                     0, 0});
}

static void destroy_list(void *object) {
    List *const list = object;
    if (list->open) {
        list->allocator->recording = false;
    }
    free(list->commands);
}

static ID3D12GraphicsCommandListVtbl list_methods = {.Reset = reset_list,
                                                     .Close = close_list,
                                                     .CopyBufferRegion = copy_region,
                                                     .ResourceBarrier = add_barriers,
                                                     .EndQuery = end_query,
                                                     .ResolveQueryData = resolve};
const Class list_class = {"command list",
                          sizeof(List),
                          &list_methods,
                          sizeof list_methods,
                          {&IID_ID3D12GraphicsCommandList, &IID_ID3D12CommandList},
                          destroy_list};

HRESULT STDMETHODCALLTYPE create_list(ID3D12Device *self, UINT node_mask, D3D12_COMMAND_LIST_TYPE type,
                                      ID3D12CommandAllocator *allocator, ID3D12PipelineState *state,
                                      REFIID iid, void **out) {
    LOCKED();
    HRESULT result = device_admits(self, is_one_node((Device *)self, node_mask) && is_queue_type(type));
    if (FAILED(result)) {
        return result;
    }
    List *const list = object_create(&list_class, self);
    list->type = type;
    list->node_mask = nodes_in(node_mask);
    result = reset_list((ID3D12GraphicsCommandList *)list, allocator, state);
    const HRESULT handed = object_hand_over(list, iid, FAILED(result) ? NULL : out);
    return FAILED(result) ? result : handed;
}
