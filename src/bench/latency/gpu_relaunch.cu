/* A kernel that launches itself. It needs the toolkit's device runtime, of CUDA 12 or later, linked in. */
#include "backend/cuda/intrinsics.h"

typedef struct {
    uint32_t x, y, z;
} Extent;

extern "C" __attribute__((device)) void *__cudaCDP2GetParameterBufferV2(void *kernel, Extent grid,
                                                                        Extent block, uint32_t shared_bytes);
extern "C" __attribute__((device)) int __cudaCDP2LaunchDeviceV2(void *parameters, void *stream);

/* The stream whose kernels start once their parent has ended. */
#define TAIL_STREAM ((void *)3)

/* Each of a chain of launches takes one from `left`, which bounds the chain. */
KERNEL void relaunch_kernel(uint32_t *left) {
    if (--*left == 0) {
        return;
    }
    void *self = 0;
    __asm__("mov.u64 %0, relaunch_kernel;" : "=l"(self));
    const Extent one = {1, 1, 1};
    uint32_t **const parameters = (uint32_t **)__cudaCDP2GetParameterBufferV2(self, one, one, 0);
    if (parameters != 0) {
        *parameters = left;
        __cudaCDP2LaunchDeviceV2(parameters, TAIL_STREAM);
    }
}
