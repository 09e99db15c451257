/* The pass kernel for any GPU, which multiplies on its ordinary cores. */
#include "backend/pass.h"

#ifdef __CUDA__
#include "backend/cuda/intrinsics.h"
#endif

#define SUMS 4
#define MULTIPLY_OPERATIONS (2 * SUMS)

PATTERN_FUNCTION void multiply(float *sums, const uint32_t *left, uint32_t right, uint32_t next_right) {
#pragma GCC unroll 8
    for (int i = 0; i < SUMS; i++) {
        sums[i] = __builtin_fmaf(float_of(left[i]), float_of(i % 2 == 0 ? right : next_right), sums[i]);
    }
}

#include "backend/cuda/pass.cuh"
