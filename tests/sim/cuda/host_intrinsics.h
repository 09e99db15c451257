/* The host's version of gpu/cuda/intrinsics.h: a grid of one thread. */
#ifndef BUSMETER_SIM_CUDA_HOST_INTRINSICS_H
#define BUSMETER_SIM_CUDA_HOST_INTRINSICS_H

#include <stdint.h>

#define KERNEL

static inline uint32_t thread_index(void) {
    return 0;
}

static inline uint32_t block_index(void) {
    return 0;
}

static inline uint32_t block_size(void) {
    return 1;
}

static inline uint32_t grid_size(void) {
    return 1;
}

#endif
