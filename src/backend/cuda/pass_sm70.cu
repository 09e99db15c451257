/* The pass kernel for the tensor cores of Volta, where a warp makes four products at once. */
#include "backend/cuda/intrinsics.h"
#include "backend/pass.h"

#define SUMS 8
#define MULTIPLY_OPERATIONS (4 * 2 * 8 * 8 * 4 / PASS_LANES)

PATTERN_FUNCTION void multiply(float *sums, const uint32_t *left, uint32_t right, uint32_t next_right) {
    __asm__ volatile(
        "mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9}, {%10, %11}, {%0, %1, %2, %3, %4, %5, %6, %7};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]), "+f"(sums[4]), "+f"(sums[5]),
          "+f"(sums[6]), "+f"(sums[7])
        : "r"(left[0]), "r"(left[1]), "r"(right), "r"(next_right));
}

#include "backend/cuda/pass.cuh"
