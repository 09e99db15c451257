/* The part of the CUDA driver API that busmeter calls. tests/platform/abi checks it against cuda.h. */
#pragma once

#include <stddef.h>

typedef unsigned int CUresult;
typedef unsigned int CUdevice_attribute;
typedef unsigned int CUjit_option;
typedef unsigned int CUjitInputType;
typedef unsigned int CUmemAllocationType;
typedef unsigned int CUmemAllocationHandleType;
typedef unsigned int CUmemLocationType;
typedef unsigned int CUmulticastGranularity_flags;
typedef unsigned long long CUmemGenericAllocationHandle;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUlinkState_st *CUlinkState;

typedef struct {
    char bytes[16];
} CUuuid;

typedef struct {
    unsigned int numDevices;
    size_t size;
    unsigned long long handleTypes;
    unsigned long long flags;
} CUmulticastObjectProp;

typedef struct {
    CUmemLocationType type;
    int id;
} CUmemLocation;

typedef struct {
    CUmemAllocationType type;
    CUmemAllocationHandleType requestedHandleTypes;
    CUmemLocation location;
    void *win32HandleMetaData;
    struct {
        unsigned char compressionType;
        unsigned char gpuDirectRDMACapable;
        unsigned short usage;
        unsigned char reserved[4];
    } allocFlags;
} CUmemAllocationProp;

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_DEVICE_UNAVAILABLE = 46,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_INVALID_DEVICE = 101,
    CUDA_ERROR_INVALID_IMAGE = 200,
    CUDA_ERROR_NO_BINARY_FOR_GPU = 209,
    CUDA_ERROR_INVALID_PTX = 218,
    CUDA_ERROR_JIT_COMPILER_NOT_FOUND = 221,
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    CUDA_ERROR_JIT_COMPILATION_DISABLED = 223,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_TOO_MANY_PEERS = 711,
    CUDA_ERROR_NOT_SUPPORTED = 801,
    CUDA_ERROR_MPS_CONNECTION_FAILED = 805,
    CUDA_ERROR_MPS_RPC_FAILURE = 806,
    CUDA_ERROR_MPS_SERVER_NOT_READY = 807,
    CUDA_ERROR_MPS_MAX_CLIENTS_REACHED = 808,
    CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED = 809,
    CUDA_ERROR_MPS_CLIENT_TERMINATED = 810,
};

enum {
    CU_MEMHOSTALLOC_PORTABLE = 0x01,
    CU_MEMHOSTREGISTER_PORTABLE = 0x01,
    CU_STREAM_NON_BLOCKING = 0x1,
    CU_MEMHOSTALLOC_DEVICEMAP = 0x02,
    CU_MEMHOSTREGISTER_DEVICEMAP = 0x02,
    CU_COMPUTEMODE_PROHIBITED = 2,
    CU_MEMHOSTALLOC_WRITECOMBINED = 0x04,
    CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED = 132,
    CU_MEM_ALLOCATION_TYPE_PINNED = 1,
    CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = 1,
    CU_MEM_LOCATION_TYPE_DEVICE = 1,
    CU_MULTICAST_GRANULARITY_MINIMUM = 0,
    CU_JIT_INPUT_PTX = 1,
    CU_JIT_INPUT_LIBRARY = 4,
};

/* clang-format off */
/* The attributes that a report lists, in its order. */
#define CUDA_ATTRIBUTES(ROW) \
    ROW(COMPUTE_CAPABILITY_MAJOR, 75) \
    ROW(COMPUTE_CAPABILITY_MINOR, 76) \
    ROW(MULTIPROCESSOR_COUNT, 16) \
    ROW(CLOCK_RATE, 13) \
    ROW(MEMORY_CLOCK_RATE, 36) \
    ROW(GLOBAL_MEMORY_BUS_WIDTH, 37) \
    ROW(L2_CACHE_SIZE, 38) \
    ROW(MAXIMUM_TEXTURE1D_WIDTH, 21) \
    ROW(MAXIMUM_TEXTURE2D_WIDTH, 22) \
    ROW(MAXIMUM_TEXTURE2D_HEIGHT, 23) \
    ROW(MAXIMUM_TEXTURE3D_WIDTH, 24) \
    ROW(MAXIMUM_TEXTURE3D_HEIGHT, 25) \
    ROW(MAXIMUM_TEXTURE3D_DEPTH, 26) \
    ROW(MAXIMUM_TEXTURE1D_LAYERED_WIDTH, 42) \
    ROW(MAXIMUM_TEXTURE1D_LAYERED_LAYERS, 43) \
    ROW(MAXIMUM_TEXTURE2D_LAYERED_WIDTH, 27) \
    ROW(MAXIMUM_TEXTURE2D_LAYERED_HEIGHT, 28) \
    ROW(MAXIMUM_TEXTURE2D_LAYERED_LAYERS, 29) \
    ROW(TOTAL_CONSTANT_MEMORY, 9) \
    ROW(MAX_SHARED_MEMORY_PER_BLOCK, 8) \
    ROW(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81) \
    ROW(MAX_REGISTERS_PER_BLOCK, 12) \
    ROW(WARP_SIZE, 10) \
    ROW(MAX_THREADS_PER_MULTIPROCESSOR, 39) \
    ROW(MAX_THREADS_PER_BLOCK, 1) \
    ROW(MAX_BLOCK_DIM_X, 2) \
    ROW(MAX_BLOCK_DIM_Y, 3) \
    ROW(MAX_BLOCK_DIM_Z, 4) \
    ROW(MAX_GRID_DIM_X, 5) \
    ROW(MAX_GRID_DIM_Y, 6) \
    ROW(MAX_GRID_DIM_Z, 7) \
    ROW(MAX_PITCH, 11) \
    ROW(TEXTURE_ALIGNMENT, 14) \
    ROW(GPU_OVERLAP, 15) \
    ROW(ASYNC_ENGINE_COUNT, 40) \
    ROW(KERNEL_EXEC_TIMEOUT, 17) \
    ROW(INTEGRATED, 18) \
    ROW(CAN_MAP_HOST_MEMORY, 19) \
    ROW(SURFACE_ALIGNMENT, 30) \
    ROW(ECC_ENABLED, 32) \
    ROW(UNIFIED_ADDRESSING, 41) \
    ROW(MANAGED_MEMORY, 83) \
    ROW(COMPUTE_PREEMPTION_SUPPORTED, 90) \
    ROW(COOPERATIVE_LAUNCH, 95) \
    ROW(COOPERATIVE_MULTI_DEVICE_LAUNCH, 96) \
    ROW(PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100) \
    ROW(PCI_DOMAIN_ID, 50) \
    ROW(PCI_BUS_ID, 33) \
    ROW(PCI_DEVICE_ID, 34) \
    ROW(COMPUTE_MODE, 20)

#define CUDA_ATTRIBUTE_ID(name, id) CU_DEVICE_ATTRIBUTE_##name = (id),
enum { CUDA_ATTRIBUTES(CUDA_ATTRIBUTE_ID) };

/* Every driver since CUDA 10.0 has these. All return CUresult. */
#define CUDA_REQUIRED_FUNCTIONS(X) \
    X(cuInit, (unsigned int flags)) \
    X(cuDriverGetVersion, (int *version)) \
    X(cuGetErrorName, (CUresult error, const char **name)) \
    X(cuGetErrorString, (CUresult error, const char **text)) \
    X(cuDeviceGetCount, (int *count)) \
    X(cuDeviceGet, (CUdevice *device, int ordinal)) \
    X(cuDeviceGetName, (char *name, int length, CUdevice device)) \
    X(cuDeviceGetUuid, (CUuuid *uuid, CUdevice device)) \
    X(cuDeviceTotalMem_v2, (size_t *bytes, CUdevice device)) \
    X(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice device)) \
    X(cuDeviceCanAccessPeer, (int *can, CUdevice device, CUdevice peer)) \
    X(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device)) \
    X(cuCtxSetCurrent, (CUcontext context)) \
    X(cuCtxEnablePeerAccess, (CUcontext peer, unsigned int flags)) \
    X(cuCtxDisablePeerAccess, (CUcontext peer)) \
    X(cuMemGetInfo_v2, (size_t *free_bytes, size_t *total_bytes)) \
    X(cuMemAlloc_v2, (CUdeviceptr *address, size_t bytes)) \
    X(cuMemFree_v2, (CUdeviceptr address)) \
    X(cuMemHostAlloc, (void **pointer, size_t bytes, unsigned int flags)) \
    X(cuMemFreeHost, (void *pointer)) \
    X(cuMemHostRegister_v2, (void *pointer, size_t bytes, unsigned int flags)) \
    X(cuMemHostUnregister, (void *pointer)) \
    X(cuMemHostGetDevicePointer_v2, (CUdeviceptr *address, void *pointer, unsigned int flags)) \
    X(cuMemsetD8Async, (CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream)) \
    X(cuMemcpyDtoH_v2, (void *destination, CUdeviceptr source, size_t bytes)) \
    X(cuMemcpyAsync, (CUdeviceptr destination, CUdeviceptr source, size_t bytes, CUstream stream)) \
    X(cuMemcpyPeerAsync, (CUdeviceptr destination, CUcontext destination_context, CUdeviceptr source, \
        CUcontext source_context, size_t bytes, CUstream stream)) \
    X(cuStreamCreate, (CUstream *stream, unsigned int flags)) \
    X(cuStreamSynchronize, (CUstream stream)) \
    X(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned int flags)) \
    X(cuEventCreate, (CUevent *event, unsigned int flags)) \
    X(cuEventRecord, (CUevent event, CUstream stream)) \
    X(cuEventQuery, (CUevent event)) \
    X(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end)) \
    X(cuModuleLoadData, (CUmodule *module, const void *image)) \
    X(cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name)) \
    X(cuLaunchKernel, (CUfunction function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z, \
        unsigned int block_x, unsigned int block_y, unsigned int block_z, \
        unsigned int shared_bytes, CUstream stream, void **arguments, void **extra))

#define CUDA_OPTIONAL_FUNCTIONS(X) \
    X(cuDeviceGetUuid_v2, (CUuuid *uuid, CUdevice device)) \
    X(cuDeviceGetLuid, (char *luid, unsigned int *node_mask, CUdevice device))

/* Optional too; all came by CUDA 12.1. */
#define CUDA_MULTICAST_FUNCTIONS(X) \
    X(cuMemCreate, (CUmemGenericAllocationHandle *memory, size_t bytes, const CUmemAllocationProp *properties, \
        unsigned long long flags)) \
    X(cuMemRelease, (CUmemGenericAllocationHandle handle)) \
    X(cuMulticastGetGranularity, (size_t *bytes, const CUmulticastObjectProp *properties, \
        CUmulticastGranularity_flags which)) \
    X(cuMulticastCreate, (CUmemGenericAllocationHandle *group, const CUmulticastObjectProp *properties)) \
    X(cuMulticastAddDevice, (CUmemGenericAllocationHandle group, CUdevice device)) \
    X(cuMulticastBindMem, (CUmemGenericAllocationHandle group, size_t group_offset, \
        CUmemGenericAllocationHandle memory, size_t memory_offset, size_t bytes, unsigned long long flags)) \
    X(cuMulticastUnbind, (CUmemGenericAllocationHandle group, CUdevice device, size_t offset, size_t bytes))

/* Optional too, and only for launching from the device. */
#define CUDA_LINKER_FUNCTIONS(X) \
    X(cuLinkCreate_v2, (unsigned int count, CUjit_option *options, void **values, CUlinkState *state)) \
    X(cuLinkAddData_v2, (CUlinkState state, CUjitInputType type, void *data, size_t bytes, const char *name, \
        unsigned int count, CUjit_option *options, void **values)) \
    X(cuLinkAddFile_v2, (CUlinkState state, CUjitInputType type, const char *path, \
        unsigned int count, CUjit_option *options, void **values)) \
    X(cuLinkComplete, (CUlinkState state, void **image, size_t *bytes)) \
    X(cuLinkDestroy, (CUlinkState state))
/* clang-format on */
