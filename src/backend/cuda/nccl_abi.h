/* The part of NCCL that busmeter calls. tests/platform/abi checks it against nccl.h. */
#pragma once

#include <stddef.h>

typedef unsigned int ncclResult_t;
typedef unsigned int ncclDataType_t;
typedef unsigned int ncclRedOp_t;
typedef struct ncclComm *ncclComm_t;
typedef struct CUstream_st *cudaStream_t;

typedef struct {
    char internal[128];
} ncclUniqueId;

enum {
    ncclSuccess = 0,
    ncclUnhandledCudaError = 1,
    ncclSystemError = 2,
    ncclInternalError = 3,
    ncclInvalidArgument = 4,
    ncclInvalidUsage = 5,
    ncclRemoteError = 6,
};

enum {
    ncclInt8 = 0,
    ncclUint8 = 1,
    ncclInt32 = 2,
    ncclUint32 = 3,
    ncclInt64 = 4,
    ncclUint64 = 5,
    ncclFloat16 = 6,
    ncclFloat32 = 7,
    ncclFloat64 = 8,
    ncclBfloat16 = 9,
    ncclFloat8e4m3 = 10,
    ncclFloat8e5m2 = 11,
};

enum {
    ncclSum = 0,
    ncclProd = 1,
    ncclMax = 2,
    ncclMin = 3,
};

/* clang-format off */
/* NCCL has had these since 2.7. All return ncclResult_t. */
#define NCCL_FUNCTIONS(X) \
    X(ncclGetVersion, (int *version)) \
    X(ncclGetUniqueId, (ncclUniqueId *id)) \
    X(ncclCommInitRank, (ncclComm_t *communicator, int ranks, ncclUniqueId id, int rank)) \
    X(ncclCommAbort, (ncclComm_t communicator)) \
    X(ncclCommGetAsyncError, (ncclComm_t communicator, ncclResult_t *result)) \
    X(ncclGroupStart, (void)) \
    X(ncclGroupEnd, (void)) \
    X(ncclAllReduce, (const void *input, void *output, size_t count, ncclDataType_t type, ncclRedOp_t operation, \
        ncclComm_t communicator, cudaStream_t stream)) \
    X(ncclReduceScatter, (const void *input, void *output, size_t count, ncclDataType_t type, ncclRedOp_t operation, \
        ncclComm_t communicator, cudaStream_t stream)) \
    X(ncclReduce, (const void *input, void *output, size_t count, ncclDataType_t type, ncclRedOp_t operation, int root, \
        ncclComm_t communicator, cudaStream_t stream)) \
    X(ncclAllGather, (const void *input, void *output, size_t count, ncclDataType_t type, \
        ncclComm_t communicator, cudaStream_t stream)) \
    X(ncclBroadcast, (const void *input, void *output, size_t count, ncclDataType_t type, int root, \
        ncclComm_t communicator, cudaStream_t stream)) \
    X(ncclSend, (const void *input, size_t count, ncclDataType_t type, int peer, \
        ncclComm_t communicator, cudaStream_t stream)) \
    X(ncclRecv, (void *output, size_t count, ncclDataType_t type, int peer, \
        ncclComm_t communicator, cudaStream_t stream))

/* These return text. The second came with 2.13. */
#define NCCL_TEXT_FUNCTIONS(TEXT) \
    TEXT(ncclGetErrorString, (ncclResult_t result)) \
    TEXT(ncclGetLastError, (ncclComm_t communicator))
/* clang-format on */
