/* The driver's linker: it wants a library that exists, and hands the PTX back as the linked image. */
#include "common/calls.h"
#include "cuda/driver.h"

#include <stdlib.h>
#include <unistd.h>

enum { ERROR_FILE_NOT_FOUND = 301 };

struct CUlinkState_st {
    void *ptx;
    size_t bytes;
    bool has_library;
};

CUresult cuLinkCreate_v2(unsigned int count, CUjit_option *options, void **values, CUlinkState *state) {
    ENTER(NEEDS_CONTEXT);
    if (state == NULL || count > 0 || options != NULL || values != NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    *state = allocate_zeroed(sizeof(**state));
    return leave(CUDA_SUCCESS);
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t bytes, const char *name,
                          unsigned int count, CUjit_option *options, void **values) {
    (void)name, (void)count, (void)options, (void)values;
    ENTER(NEEDS_CONTEXT);
    if (type != CU_JIT_INPUT_PTX || bytes == 0 || ((const char *)data)[bytes - 1] != '\0') {
        return reject(ERROR_INVALID_VALUE);
    }
    state->ptx = data;
    state->bytes = bytes;
    return leave(CUDA_SUCCESS);
}

CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path, unsigned int count,
                          CUjit_option *options, void **values) {
    (void)count, (void)options, (void)values;
    ENTER(NEEDS_CONTEXT);
    state->has_library = type == CU_JIT_INPUT_LIBRARY && access(path, R_OK) == 0;
    return state->has_library ? leave(CUDA_SUCCESS) : reject(ERROR_FILE_NOT_FOUND);
}

CUresult cuLinkComplete(CUlinkState state, void **image, size_t *bytes) {
    ENTER(NEEDS_CONTEXT);
    *image = state->ptx;
    *bytes = state->bytes;
    return state->has_library ? leave(CUDA_SUCCESS) : reject(ERROR_INVALID_IMAGE);
}

CUresult cuLinkDestroy(CUlinkState state) {
    free(state); /* even if this call is made to fail: the caller can do no more */
    ENTER(NEEDS_CONTEXT);
    return leave(CUDA_SUCCESS);
}
