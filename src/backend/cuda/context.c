/* Opening a CUDA device, making it current, loading kernels, and turning the driver's codes into errors. */
#include "backend/cuda/cuda.h"

#include <string.h>

extern const unsigned char kernels_ptx[];

static Cause cause_of(CUresult result) {
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return CAUSE_NO_ROOM;
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_MPS_CONNECTION_FAILED:
    case CUDA_ERROR_MPS_RPC_FAILURE:
    case CUDA_ERROR_MPS_SERVER_NOT_READY:
    case CUDA_ERROR_MPS_MAX_CLIENTS_REACHED:
    case CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
        return CAUSE_BUSY;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
        return CAUSE_UNSUPPORTED;
    default:
        return CAUSE_FAILED;
    }
}

bool cuda_succeeded(const Cuda *cuda, CUresult result, const char *call, Error *error) {
    if (result == CUDA_SUCCESS) {
        return true;
    }
    const char *text = NULL;
    if (cuda->cuGetErrorString(result, &text) != CUDA_SUCCESS || text == NULL) {
        text = "unknown error";
    }
    const char *name = NULL;
    if (cuda->cuGetErrorName(result, &name) != CUDA_SUCCESS || name == NULL) {
        name = "unnamed";
    }
    error_set(error, cause_of(result), "%s returned error %u (%s): %s", call, result, name, text);
    error->code = (int32_t)result;
    return false;
}

static bool load_kernels(Cuda *cuda, CudaGpu *gpu, Error *error) {
    static const char *const names[KERNEL_COUNT] = {"copy_kernel", "fill_kernel", "check_kernel",
                                                    "chase_kernel", "gate_kernel"};
    CUmodule module = NULL;
    bool ok = CU(cuModuleLoadData, &module, kernels_ptx);
    for (Kernel kernel = 0; ok && kernel < KERNEL_COUNT; kernel++) {
        ok = CU(cuModuleGetFunction, &gpu->kernels[kernel], module, names[kernel]);
    }
    return ok;
}

bool cuda_open(Driver *driver, Ordinal device, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    if (device >= cuda->gpu_count) {
        return FAIL(error, CAUSE_FAILED, "CUDA no longer lists device %d", device);
    }
    CudaGpu *const gpu = &cuda->gpus[device];
    if (gpu->context != NULL) {
        return true;
    }
    int mode = 0;
    if (!CU(cuDeviceGetAttribute, &mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, gpu->handle)) {
        return false;
    }
    if (mode == CU_COMPUTEMODE_PROHIBITED) {
        return FAIL(error, CAUSE_BUSY, "the GPU's compute mode is \"prohibited\"");
    }
    CUcontext context = NULL;
    if (!CU(cuDevicePrimaryCtxRetain, &context, gpu->handle) || !CU(cuCtxSetCurrent, context) ||
        !CU(cuMemAlloc_v2, &gpu->results, LANE_MAX * sizeof(VerifyResult))) {
        /* This is how older drivers say that an exclusive GPU is taken. */
        if (mode != 0 && error->code == CUDA_ERROR_INVALID_DEVICE) {
            error->cause = CAUSE_BUSY;
        }
        return false;
    }
    gpu->context = context;
    if (!load_kernels(cuda, gpu, &gpu->no_kernels)) {
        const Error cause = gpu->no_kernels;
        TEXT_SET(gpu->no_kernels.text, "the kernels did not load: %s", cause.text);
    }
    return true;
}

CudaLane *cuda_enter(Cuda *cuda, Ordinal device, uint32_t lane, Error *error) {
    CudaLane *const found = &cuda->gpus[device].lanes[lane];
    bool ok = CU(cuCtxSetCurrent, cuda->gpus[device].context);
    if (ok && found->stream == NULL) {
        found->result = cuda->gpus[device].results + lane * sizeof(VerifyResult);
        ok = CU(cuEventCreate, &found->start, 0);
        for (size_t i = 0; ok && i < MARK_MAX; i++) {
            ok = CU(cuEventCreate, &found->marks[i], 0);
        }
        ok = ok && CU(cuStreamCreate, &found->stream, CU_STREAM_NON_BLOCKING);
    }
    return ok ? found : NULL;
}

CUfunction cuda_kernel(Cuda *cuda, Ordinal device, const void *ptx, const char *name, Error *error) {
    CudaGpu *const gpu = &cuda->gpus[device];
    if (cuda_enter(cuda, device, 0, error) == NULL) {
        return NULL;
    }
    CudaModule *module = gpu->modules;
    while (module->ptx != ptx && module->ptx != NULL && module + 1 < gpu->modules + EXTRA_MODULES_MAX) {
        module++;
    }
    if (module->ptx != ptx && !CU(cuModuleLoadData, &module->handle, ptx)) {
        return NULL;
    }
    module->ptx = ptx;
    CUfunction kernel = NULL;
    return CU(cuModuleGetFunction, &kernel, module->handle, name) ? kernel : NULL;
}

CUfunction cuda_linked_kernel(Cuda *cuda, const void *ptx, const char *library, const char *name,
                              Error *error) {
    if (cuda->cuLinkCreate_v2 == NULL || cuda->cuLinkAddData_v2 == NULL || cuda->cuLinkAddFile_v2 == NULL ||
        cuda->cuLinkComplete == NULL || cuda->cuLinkDestroy == NULL) {
        return FAIL_NULL(error, CAUSE_UNSUPPORTED, "the driver has no linker");
    }
    CUlinkState linker = NULL;
    if (!CU(cuLinkCreate_v2, 0, NULL, NULL, &linker)) {
        return NULL;
    }
    void *image = NULL;
    size_t bytes = 0;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    const bool ok =
        CU(cuLinkAddData_v2, linker, CU_JIT_INPUT_PTX, (void *)ptx, strlen(ptx) + 1, name, 0, NULL, NULL) &&
        CU(cuLinkAddFile_v2, linker, CU_JIT_INPUT_LIBRARY, library, 0, NULL, NULL) &&
        CU(cuLinkComplete, linker, &image, &bytes) && CU(cuModuleLoadData, &module, image) &&
        CU(cuModuleGetFunction, &kernel, module, name);
    cuda->cuLinkDestroy(linker);
    return ok ? kernel : NULL;
}
