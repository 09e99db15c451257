/* The CUDA backend's state and functions, for its files and for benchmarks that launch kernels. */
#pragma once

#include "backend/backend.h"
#include "backend/cuda/abi.h"
#include "backend/cuda/kernels.h"

/* Every buffer has this much past its end, for the small copy that wakes a path before it is timed. */
#define LEAD_IN_BYTES (4 * KIB)

typedef enum { KERNEL_COPY, KERNEL_FILL, KERNEL_CHECK, KERNEL_CHASE, KERNEL_GATE, KERNEL_COUNT } Kernel;

typedef struct {
    CUstream stream;
    CUevent start, marks[MARK_MAX];
    CUdeviceptr result; /* of its VerifyResult */
} CudaLane;

/* The most modules that one command loads, besides the transfer kernels. */
#define EXTRA_MODULES_MAX 2

typedef struct {
    const void *ptx;
    CUmodule handle;
} CudaModule;

typedef struct {
    CUfunction plain, calculating;
    CUdeviceptr tallies;
    CUevent ends[PASS_MAX];
} CudaPasses;

typedef struct {
    CUdevice handle;
    CUcontext context; /* NULL until opened */
    uint32_t multiprocessors, threads_per_multiprocessor;
    uint64_t cache_bytes;
    bool uses_host_page_tables; /* as on Grace, where registering memory does not lock it */
    CudaModule modules[EXTRA_MODULES_MAX];
    Error no_kernels; /* why the kernels did not load, or CAUSE_NONE */
    CUfunction kernels[KERNEL_COUNT];
    CUfunction tma_copy, tma_chase; /* NULL until cuda_load_tma */
    CUdeviceptr results;            /* a VerifyResult for each lane */
    uint32_t next_chase_block;
    bool peer_enabled[DEVICE_MAX];
    CudaLane lanes[LANE_MAX];
    uint32_t architecture; /* ten times the compute capability */
    CudaPasses passes;
} CudaGpu;

typedef struct {
    Buffer buffer;
    CUdeviceptr address; /* as kernels see it */
    bool from_driver;    /* the driver allocated it */
    bool registered;
    bool borrowed; /* the memory is another buffer's */
} CudaBuffer;

typedef struct {
    Driver driver;
#define DECLARE(name, parameters) CUresult(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    CUDA_REQUIRED_FUNCTIONS(DECLARE)
    CUDA_OPTIONAL_FUNCTIONS(DECLARE)
    CUDA_MULTICAST_FUNCTIONS(DECLARE)
    CUDA_LINKER_FUNCTIONS(DECLARE)
#undef DECLARE
    CudaGpu *gpus;
    int32_t gpu_count;
    Buffer *gate;
    uint32_t gate_expiries; /* in a row */
} Cuda;

/* context.c */
BackendOpen cuda_open;
bool cuda_succeeded(const Cuda *cuda, CUresult result, const char *call, Error *error);
/* Needs `cuda` and `error` in scope. */
#define CU(name, ...) cuda_succeeded(cuda, cuda->name(__VA_ARGS__), #name, error)
/* Makes the device current on this thread and gives one of its lanes. */
CudaLane *cuda_enter(Cuda *cuda, Ordinal device, uint32_t lane, Error *error);

/* Kernels that only some commands need. The first call makes the device current; the second needs it to be.
 */
CUfunction cuda_kernel(Cuda *cuda, Ordinal device, const void *ptx, const char *name, Error *error);
CUfunction cuda_linked_kernel(Cuda *cuda, const void *ptx, const char *library, const char *name,
                              Error *error);

/* memory.c */
BackendFreeBytes cuda_free_bytes;
BackendAllocate cuda_allocate;
BackendPin cuda_pin;
BackendRelease cuda_release;
CUdeviceptr cuda_kernel_address(Region region);
CUdeviceptr cuda_engine_address(Region region);

/* enqueue.c: all need the transfer's device to be current. */
bool cuda_launch(Cuda *cuda, Ordinal device, uint32_t lane, CUfunction kernel, uint64_t blocks,
                 uint32_t threads, void **arguments, Error *error);
bool cuda_enqueue(Cuda *cuda, const Transfer *transfer, uint32_t lane, uint64_t offset, Pattern pattern,
                  Error *error);

/* tma.c */
bool cuda_load_tma(Cuda *cuda, Ordinal device, Error *error);
bool cuda_enqueue_tma_copy(Cuda *cuda, const Transfer *transfer, uint32_t lane, uint64_t offset,
                           Error *error);

/* passes.c */
BackendBeginPasses cuda_begin_passes;
BackendEndPasses cuda_end_passes;

/* multicast.c */
BackendBindMulticast cuda_bind_multicast;

/* gate.c */
bool cuda_make_gate(Cuda *cuda, Ordinal device, Error *error);
bool cuda_has_gate(const Cuda *cuda, Ordinal device);
bool cuda_enqueue_gate(Cuda *cuda, Ordinal device, Error *error); /* on its first lane */
void cuda_set_gate(const Cuda *cuda, bool open);
/* Call after the gated work has ended. False if the gate timed out before it was opened. */
bool cuda_gate_held(Cuda *cuda);
/* Times the work that `enqueue` puts on the device's first lane. `enqueue` may be called more than once. */
typedef bool (*CudaWork)(void *context, Error *error);
bool cuda_time_work(Cuda *cuda, Ordinal device, bool warm_up, CudaWork enqueue, void *context,
                    double *seconds, Error *error);

/* transfer.c */
BackendFill cuda_fill, cuda_fill_for_alias;
BackendCheck cuda_check;
BackendPrepare cuda_prepare;
BackendTime cuda_time;
BackendSubmit cuda_submit;
BackendWait cuda_wait;
