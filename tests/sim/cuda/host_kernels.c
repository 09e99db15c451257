/* The host's version of gpu/cuda/intrinsics.h, followed by the kernels themselves. */
#include "cuda/host_kernels.h"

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

static inline void atomic_add(uint64_t *target, uint64_t value) {
    *target += value;
}

static inline void atomic_max(uint64_t *target, uint64_t value) {
    *target = value > *target ? value : *target;
}

/* The scheduler charges a gate's wait; this only has to let the kernel's loop end. */
static inline uint64_t device_nanoseconds(void) {
    static uint64_t ticks;
    return ++ticks;
}

#include "gpu/cuda/kernels.cu"
