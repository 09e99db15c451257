/* The transfer kernels, with the host's version of the built-ins that only they use. */
#include "cuda/host_kernels.h"

#include "cuda/host_intrinsics.h"

static inline void atomic_add(uint64_t *target, uint64_t value) {
    *target += value;
}

static inline void atomic_max(uint64_t *target, uint64_t value) {
    *target = value > *target ? value : *target;
}

static inline void atomic_add32(uint32_t *target, uint32_t value) {
    *target += value;
}

static inline void atomic_max32(uint32_t *target, uint32_t value) {
    *target = value > *target ? value : *target;
}

static inline void atomic_or32(uint32_t *target, uint32_t value) {
    *target |= value;
}

static inline uint32_t atomic_set_if_zero(uint32_t *target, uint32_t value) {
    const uint32_t old = *target;
    *target = old == 0 ? value : old;
    return old;
}

/* The scheduler charges a gate's wait; this only has to let the kernel's loop end. */
static inline uint64_t device_nanoseconds(void) {
    static uint64_t ticks;
    return ++ticks;
}

#include "backend/cuda/kernels.cu"
#include "backend/cuda/pass.cu"
#include "bench/collective/collective_kernels.cu"
