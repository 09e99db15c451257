#include "cuda/driver.h"

#include "common/calls.h"
#include "cuda/scheduler.h"

#include <pthread.h>

typedef struct {
    CUresult code;
    const char *name;
    const char *text;
} ErrorText;

static const ErrorText ERROR_TEXTS[] = {
    {0, "CUDA_SUCCESS", "no error"},
    {1, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {3, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {34, "CUDA_ERROR_STUB_LIBRARY", "CUDA driver is a stub library"},
    {46, "CUDA_ERROR_DEVICE_UNAVAILABLE", "device is busy or unavailable"},
    {100, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {101, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {200, "CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid"},
    {201, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {205, "CUDA_ERROR_MAP_FAILED", "mapping of buffer object failed"},
    {209, "CUDA_ERROR_NO_BINARY_FOR_GPU", "no kernel image for the device"},
    {214, "CUDA_ERROR_ECC_UNCORRECTABLE", "uncorrectable ECC error encountered"},
    {217, "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", "peer access is not supported"},
    {218, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"},
    {221, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "PTX JIT compiler library not found"},
    {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is too new for this driver"},
    {304, "CUDA_ERROR_OPERATING_SYSTEM", "OS call failed"},
    {400, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
    {500, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {600, "CUDA_ERROR_NOT_READY", "device not ready"},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"},
    {702, "CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out"},
    {704, "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", "peer access is already enabled"},
    {705, "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", "peer access has not been enabled"},
    {711, "CUDA_ERROR_TOO_MANY_PEERS", "peer mapping resources exhausted"},
    {712, "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", "the range is already mapped"},
    {713, "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", "the range is not registered"},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
    {719, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure"},
    {800, "CUDA_ERROR_NOT_PERMITTED", "operation not permitted"},
    {801, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
    {802, "CUDA_ERROR_SYSTEM_NOT_READY", "system not yet initialized"},
    {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
     "system has unsupported display driver / cuda driver combination"},
    {804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
     "forward compatibility was attempted on non supported HW"},
    {805, "CUDA_ERROR_MPS_CONNECTION_FAILED", "MPS connection failed"},
    {806, "CUDA_ERROR_MPS_RPC_FAILURE", "MPS rpc failure"},
    {807, "CUDA_ERROR_MPS_SERVER_NOT_READY", "MPS server not ready"},
    {808, "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED", "MPS max clients reached"},
    {809, "CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED", "MPS max connections reached"},
    {810, "CUDA_ERROR_MPS_CLIENT_TERMINATED", "MPS client terminated"},
    {999, "CUDA_ERROR_UNKNOWN", "unknown error"},
};

Driver driver;
_Thread_local Device *current;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *call_in_progress;

CUresult enter(const char *name, Needs needs) {
    const CUresult injected = begin_call(name);
    if (injected != CUDA_SUCCESS) {
        return injected;
    }
    pthread_mutex_lock(&lock);
    call_in_progress = name;
    if (needs != NEEDS_NOTHING && !driver.initialized) {
        return reject(ERROR_NOT_INITIALIZED);
    }
    if (needs == NEEDS_CONTEXT && current == NULL) {
        return reject(ERROR_INVALID_CONTEXT);
    }
    if (needs == NEEDS_CONTEXT && driver.sticky_error != CUDA_SUCCESS) {
        return leave(driver.sticky_error);
    }
    return CUDA_SUCCESS;
}

CUresult leave(CUresult status) {
    pthread_mutex_unlock(&lock);
    return status;
}

CUresult reject(CUresult error) {
    return leave(reject_call(call_in_progress, error));
}

CUresult cuInit(unsigned int flags) {
    ENTER(NEEDS_NOTHING);
    if (flags != 0) {
        return reject(ERROR_INVALID_VALUE);
    }
    if (driver.initialized || machine()->init_error != CUDA_SUCCESS) {
        return leave(machine()->init_error);
    }
    find_visible_devices();
    if (driver.device_count == 0) {
        return leave(CUDA_ERROR_NO_DEVICE);
    }
    driver.initialized = true;
    start_clock();
    return leave(CUDA_SUCCESS);
}

CUresult cuDriverGetVersion(int *version) {
    ENTER(NEEDS_NOTHING);
    if (version == NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    *version = (int)machine()->driver_version;
    return leave(CUDA_SUCCESS);
}

static CUresult describe(CUresult error, bool by_name, const char **result) {
    if (result == NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    *result = NULL;
    for (size_t i = 0; i < sizeof(ERROR_TEXTS) / sizeof(ERROR_TEXTS[0]); i++) {
        if (ERROR_TEXTS[i].code == error) {
            *result = by_name ? ERROR_TEXTS[i].name : ERROR_TEXTS[i].text;
        }
    }
    return leave(*result == NULL ? ERROR_INVALID_VALUE : CUDA_SUCCESS);
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    ENTER(NEEDS_NOTHING);
    return describe(error, true, name);
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    ENTER(NEEDS_NOTHING);
    return describe(error, false, text);
}
