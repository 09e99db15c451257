/* Kernels that only some commands need, compiled when they are first asked for. */
#include "backend/cuda/cuda.h"

#include <string.h>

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
