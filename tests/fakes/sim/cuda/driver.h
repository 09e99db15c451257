/* What all entry points of the CUDA stand-in share: one lock, the devices, and the current context. */
#pragma once

#include "backend/cuda/abi.h"
#include "common/machine.h"

#define EXPORT_CUDA(name, parameters) __attribute__((visibility("default"))) CUresult name parameters;
CUDA_REQUIRED_FUNCTIONS(EXPORT_CUDA)
CUDA_OPTIONAL_FUNCTIONS(EXPORT_CUDA)
CUDA_MULTICAST_FUNCTIONS(EXPORT_CUDA)
CUDA_LINKER_FUNCTIONS(EXPORT_CUDA)

/* The codes that the product has no name for. */
enum {
    ERROR_INVALID_VALUE = 1,
    ERROR_NOT_INITIALIZED = 3,
    ERROR_INVALID_DEVICE = 101,
    ERROR_INVALID_IMAGE = 200,
    ERROR_INVALID_CONTEXT = 201,
    ERROR_PEER_ACCESS_UNSUPPORTED = 217,
    ERROR_UNSUPPORTED_PTX_VERSION = 222,
    ERROR_INVALID_HANDLE = 400,
    ERROR_NOT_FOUND = 500,
    ERROR_NOT_READY = 600,
    ERROR_ILLEGAL_ADDRESS = 700,
    ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,
    ERROR_PEER_ACCESS_NOT_ENABLED = 705,
    ERROR_HOST_MEMORY_ALREADY_REGISTERED = 712,
    ERROR_HOST_MEMORY_NOT_REGISTERED = 713,
    ERROR_MISALIGNED_ADDRESS = 716,
    ERROR_LAUNCH_FAILED = 719,
    ERROR_NOT_SUPPORTED = 801,
};

enum { MOST_DEVICES = MOST_GPUS * MOST_INSTANCES };

/* A visible device, and its primary context: the only kind there is. */
typedef struct CUctx_st {
    const Partition *partition;
    int gpu;
    bool retained;
    bool peer_enabled[MOST_GPUS];
    uint32_t peer_count;
    uint64_t allocated_bytes;
    CUstream default_stream;
    const void *tallies; /* of its latest pass */
} Device;

typedef struct {
    bool initialized;
    Device devices[MOST_DEVICES];
    int device_count;
    CUresult sticky_error; /* as with the real driver, only a new process gets rid of it */
} Driver;

extern Driver driver;
extern _Thread_local Device *current;

typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT } Needs;

/* Holds the lock if it succeeds. */
CUresult enter(const char *name, Needs needs);

/* Every entry point begins with ENTER and returns through leave, or through reject for a caller's mistake. */
#define ENTER(needs)                                                                                         \
    do {                                                                                                     \
        const CUresult refusal = enter(__func__, needs);                                                     \
        if (refusal != CUDA_SUCCESS) {                                                                       \
            return refusal;                                                                                  \
        }                                                                                                    \
    } while (0)

CUresult leave(CUresult status);
CUresult reject(CUresult error);

/* Fills in the driver's devices, as CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER select them. */
void find_visible_devices(void);

/* NULL for an ordinal out of range. */
Device *device_at(CUdevice ordinal);
bool is_context(const Device *context);
bool can_access_peer(const Device *device, const Device *peer);
bool can_reach(const Device *device, const Device *owner);

static inline const Gpu *gpu_of(const Device *device) {
    return &machine()->gpus[device->gpu];
}

static inline int gpu_or_host(const Device *device) {
    return device == NULL ? HOST : device->gpu;
}
