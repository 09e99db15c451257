/* The transfer kernels, with the host's version of the built-ins that only they use. */
#include "cuda/host_kernels.h"

#include "cuda/host_intrinsics.h"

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

#include "backend/cuda/kernels.cu"
