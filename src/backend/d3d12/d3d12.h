/* Shared by the files of the D3D12 backend. Each node of each adapter is one device. */
#pragma once

#include "backend/backend.h"

#define COBJMACROS
#ifdef _WIN32
#include <directx/d3d12.h>
#else
#include <vkd3d_windows.h>

#include <vkd3d_d3d12.h>
#endif

/* The kinds of queue. Of those that are equally quick, the first is preferred. */
typedef enum { ENGINE_DIRECT, ENGINE_COMPUTE, ENGINE_COPY, ENGINE_COUNT } Engine;
/* Queues of one kind on one node: one for each flow that runs there at once. */
#define QUEUES_PER_ENGINE 8

typedef struct {
    IUnknown *dxgi;       /* NULL under vkd3d */
    ID3D12Device *device; /* NULL until opened */
    uint32_t node_count;
    D3D12_CROSS_NODE_SHARING_TIER sharing;
    D3D12_QUERY_HEAP_TYPE clocks[ENGINE_COUNT];
    bool has_clock[ENGINE_COUNT];
} D3d12Adapter;

typedef struct {
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
} D3d12Batch;

typedef struct {
    D3d12Batch *batches[ENGINE_COUNT];
    size_t batch_counts[ENGINE_COUNT];
    ID3D12Fence *fence;
    uint64_t signalled;
} D3d12Lane;

typedef struct {
    D3d12Adapter *adapter;
    uint32_t node;
    uint64_t memory_bytes, allocated_bytes;
    ID3D12CommandQueue *queues[ENGINE_COUNT][QUEUES_PER_ENGINE];
    ID3D12QueryHeap *timestamps[ENGINE_COUNT];
    ID3D12Resource *ticks; /* where timestamps are read back */
    D3d12Lane lanes[LANE_MAX];
} D3d12Gpu;

typedef struct {
    Buffer buffer;
    ID3D12Resource **pieces;
    ID3D12Heap *shared_heap; /* of a buffer that two adapters see */
} D3d12Buffer;

/* The kinds of queue for a device's even and odd lanes. */
typedef struct {
    Engine engines[2];
} LaneQueues;

/* The quickest queues for transfers of one kind and about one size. */
typedef struct {
    int32_t key[6];
    LaneQueues queues;
} D3d12Choice;

typedef struct D3d12Runtime D3d12Runtime;

typedef struct {
    Driver driver;
    D3d12Runtime *runtime;
    const char *layer; /* the library that translates D3D12, or "" */
    D3d12Adapter adapters[DEVICE_MAX];
    uint32_t adapter_count;
    D3d12Gpu *gpus;
    size_t gpu_count;
    D3d12Choice *choices;
    size_t choice_count;
} D3d12;

static inline D3d12Gpu *d3d12_gpu(Driver *driver, Ordinal device) {
    return &((D3d12 *)driver)->gpus[device];
}

/* dxgi.c or vkd3d.c: where adapters come from. */
bool runtime_start(D3d12 *d3d12, DeviceList *list, Error *error);
void runtime_stop(D3d12 *d3d12);
bool runtime_open(D3d12 *d3d12, D3d12Adapter *adapter, Error *error);
/* The further bytes that the system lets this process allocate; UINT64_MAX if it does not say. */
uint64_t runtime_budget(D3d12 *d3d12, const D3d12Gpu *gpu);
/* The heap of one adapter as another sees it, or NULL. */
ID3D12Heap *runtime_share(ID3D12Heap *heap, ID3D12Device *owner, ID3D12Device *other);

/* common.c */
#define DEVICE_REMOVED 0x887A0005U
/* `device` may be NULL; otherwise it is asked why, if it has been removed. */
bool d3d12_succeeded(ID3D12Device *device, HRESULT result, const char *call, Error *error);
/* Needs `adapter` and `error` in scope. */
#define D3D(name, ...) d3d12_succeeded(adapter->device, name(__VA_ARGS__), #name, error)
void d3d12_release_object(void *object);
/* Registers a listed device as a node of the latest adapter. Its D3D12 properties must be an object. */
void d3d12_add_node(D3d12 *d3d12, uint32_t number, uint32_t node, Device *device);

/* memory.c */
BackendFreeBytes d3d12_free_bytes;
BackendAllocate d3d12_allocate;
BackendPin d3d12_pin;
BackendShare d3d12_share;
BackendRelease d3d12_release;
bool d3d12_create_readback(const D3d12Gpu *gpu, uint64_t bytes, ID3D12Resource **resource, Error *error);

/* lane.c: the progress of one transfer, batch by batch, through one queue. */
typedef struct {
    const Transfer *transfer;
    D3d12Gpu *gpu;
    D3d12Lane *lane;
    Engine engine;
    ID3D12CommandQueue *queue;
    uint64_t recorded_bytes; /* of all its copies */
    size_t recorded, submitted;
} Submission;
bool submission_begin(Driver *driver, const Transfer *transfer, uint32_t lane, Engine engine, uint32_t queue,
                      Submission *submission, Error *error);
uint64_t submission_batch_bytes(const Transfer *transfer);
bool submission_is_recorded(const Submission *submission);
/* Records the next batch. With `timestamps`, it is timed, and the two readings go to the GPU's `ticks`. */
bool submission_record(Submission *submission, ID3D12QueryHeap *timestamps, Error *error);
bool submission_execute(Submission *submission, Error *error);
bool d3d12_poll(const D3d12Gpu *gpu, const D3d12Lane *lane, bool *idle, Error *error);
BackendWait d3d12_wait;

/* timing.c */
bool d3d12_run(Driver *driver, const Transfer *transfers, uint32_t count, LaneQueues queues, Timing *timings,
               Error *error);
void d3d12_note_details(const Driver *driver, const Transfer *transfer, Engine engine,
                        TransferDetails *details);

/* transfer.c */
BackendPrepare d3d12_prepare;
BackendTime d3d12_time;
BackendSubmit d3d12_submit;
