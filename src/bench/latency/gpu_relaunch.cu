/* A kernel that launches itself. It needs the toolkit's device runtime, of CUDA 12 or later, linked in. */
#include "backend/cuda/intrinsics.h"

typedef struct {
    uint32_t x, y, z;
} LaunchExtent;

extern "C" __attribute__((device)) void *
__cudaCDP2GetParameterBufferV2(void *kernel, LaunchExtent grid, LaunchExtent block, uint32_t shared_bytes);
extern "C" __attribute__((device)) int __cudaCDP2LaunchDeviceV2(void *parameters, void *stream);

/* The stream whose kernels start once their parent has ended. */
#define TAIL_STREAM ((void *)3)

/* Each launch subtracts one from `left`, and the chain ends at zero. */
KERNEL void relaunch_kernel(uint32_t *left) {
    if (--*left == 0) {
        return;
    }
    void *self = 0;
    __asm__("mov.u64 %0, relaunch_kernel;" : "=l"(self));
    const LaunchExtent one = {1, 1, 1};
    uint32_t **const parameters = (uint32_t **)__cudaCDP2GetParameterBufferV2(self, one, one, 0);
    if (parameters != 0) {
        *parameters = left;
        __cudaCDP2LaunchDeviceV2(parameters, TAIL_STREAM);
    }
}
