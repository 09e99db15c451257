/* The objects of d3d12.dll. The parent of each is its device, but for a placed resource, whose is its heap.
 */
#pragma once

#include "standin.h"

typedef struct {
    Object object;
    const AdapterFacts *facts;
    bool removed;
} Device;

typedef struct {
    D3D12_HEAP_DESC desc;
    uint8_t *bytes;
    int end;
} Memory;

typedef struct {
    Object object;
    Memory memory;
} Heap;

typedef struct {
    Object object;
    Device *device;
    Memory memory; /* its own, or its part of a heap's */
    uint64_t width;
    D3D12_RESOURCE_STATES state;
    uint64_t last_call; /* to ExecuteCommandLists that used it, counted from 1 */
    uint32_t maps;
} Resource;

typedef struct {
    Object object;
    D3D12_QUERY_HEAP_DESC desc;
    uint64_t *ticks; /* 0 until written */
} QueryHeap;

typedef enum { COMMAND_COPY, COMMAND_BARRIER, COMMAND_STAMP, COMMAND_RESOLVE } CommandKind;

typedef struct {
    CommandKind kind;
    Resource *to, *from;
    QueryHeap *queries;
    uint64_t to_offset, from_offset; /* the second is an index if there are queries */
    uint64_t bytes;
    D3D12_RESOURCE_STATES before, after;
} Command;

typedef struct {
    Object object;
    D3D12_COMMAND_LIST_TYPE type;
    uint32_t resets;
    bool recording;
} Allocator;

typedef struct {
    Object object;
    D3D12_COMMAND_LIST_TYPE type;
    UINT node_mask;
    Allocator *allocator;
    uint32_t allocator_resets; /* when recording began */
    bool open, invalid;
    Command *commands;
    size_t count;
    uint32_t *executions; /* of this recording, that have not ended */
} List;

/* The span of one resource that a submission reads, or writes. */
typedef struct {
    Resource *resource;
    bool writes;
    const uint8_t *begin, *end;
} Use;

typedef struct {
    Object object;
    uint64_t value;
    uint32_t polls;
} Fence;

/* A command list that was executed, or else a signal. */
typedef struct Work {
    struct Work *next;
    Allocator *allocator;
    uint32_t *executions;
    Command *commands;
    Use *uses;
    size_t count, use_count;
    bool joins_next; /* as they came in one call */
    Fence *fence;
    uint64_t value;
} Work;

typedef struct Queue {
    Object object;
    struct Queue *older;
    D3D12_COMMAND_LIST_TYPE type;
    UINT node_mask;
    Work *first, *last;
    double seconds;
    double call_seconds; /* of the lists that came in one call with the next */
    uint64_t call_bytes;
    bool stuck;
} Queue;

extern const Class heap_class, resource_class, list_class;

static inline Device *device_of(const void *child) {
    return (Device *)((const Object *)child)->parent;
}

/* Zero stands for the first node. */
static inline UINT nodes_in(UINT mask) {
    return mask != 0 ? mask : 1;
}

static inline bool has_fixed_state(const D3D12_HEAP_DESC *heap) {
    return heap->Properties.Type == D3D12_HEAP_TYPE_UPLOAD ||
           heap->Properties.Type == D3D12_HEAP_TYPE_READBACK;
}

bool is_one_node(const Device *device, UINT mask);
bool is_queue_type(D3D12_COMMAND_LIST_TYPE type);
/* What a method that creates something returns unless it is S_OK. */
HRESULT device_admits(ID3D12Device *device, bool is_valid);

HRESULT STDMETHODCALLTYPE create_heap(ID3D12Device *self, const D3D12_HEAP_DESC *desc, REFIID iid,
                                      void **out);
HRESULT STDMETHODCALLTYPE create_committed(ID3D12Device *self, const D3D12_HEAP_PROPERTIES *properties,
                                           D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC *desc,
                                           D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear,
                                           REFIID iid, void **out);
HRESULT STDMETHODCALLTYPE create_placed(ID3D12Device *self, ID3D12Heap *in, UINT64 offset,
                                        const D3D12_RESOURCE_DESC *desc, D3D12_RESOURCE_STATES state,
                                        const D3D12_CLEAR_VALUE *clear, REFIID iid, void **out);
HRESULT STDMETHODCALLTYPE create_shared_handle(ID3D12Device *self, ID3D12DeviceChild *child,
                                               const SECURITY_ATTRIBUTES *attributes, DWORD access,
                                               LPCWSTR name, HANDLE *out);
HRESULT STDMETHODCALLTYPE open_shared_handle(ID3D12Device *self, HANDLE handle, REFIID iid, void **out);
HRESULT STDMETHODCALLTYPE create_allocator(ID3D12Device *self, D3D12_COMMAND_LIST_TYPE type, REFIID iid,
                                           void **out);
HRESULT STDMETHODCALLTYPE create_list(ID3D12Device *self, UINT node_mask, D3D12_COMMAND_LIST_TYPE type,
                                      ID3D12CommandAllocator *allocator, ID3D12PipelineState *state,
                                      REFIID iid, void **out);
HRESULT STDMETHODCALLTYPE create_query_heap(ID3D12Device *self, const D3D12_QUERY_HEAP_DESC *desc, REFIID iid,
                                            void **out);
HRESULT STDMETHODCALLTYPE create_queue(ID3D12Device *self, const D3D12_COMMAND_QUEUE_DESC *desc, REFIID iid,
                                       void **out);
HRESULT STDMETHODCALLTYPE create_fence(ID3D12Device *self, UINT64 value, D3D12_FENCE_FLAGS flags, REFIID iid,
                                       void **out);
/* For dxgi.dll. */
UINT64 standin_node_usage(int node);

void log_open_handles(void);

/* Finds the work's uses, and checks them against the resources' states and the work of the other queues. */
void check_hazards(const Queue *queues, const Queue *queue, uint64_t call, Work *work);

uint64_t queue_frequency(const Queue *queue);
/* Moves the bytes and the clock, unless a fault stops the queue or removes the device. */
void run_work(Queue *queue, const Work *work);
