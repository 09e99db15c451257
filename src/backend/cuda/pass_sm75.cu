/* The pass kernel for the tensor cores of Turing. */
#include "backend/cuda/intrinsics.h"
#include "backend/pass.h"

#define SUMS 4
#define MULTIPLY_OPERATIONS (2 * 16 * 8 * 8 / PASS_LANES)

PATTERN_FUNCTION void multiply(float *sums, const uint32_t *left, uint32_t right, uint32_t next_right) {
    (void)next_right;
    __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     : "r"(left[0]), "r"(left[1]), "r"(right));
}

#include "backend/cuda/pass.cuh"
