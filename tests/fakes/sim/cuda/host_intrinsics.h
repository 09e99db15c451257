/* The host's version of gpu/cuda/intrinsics.h: a grid of one thread. */
#pragma once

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
