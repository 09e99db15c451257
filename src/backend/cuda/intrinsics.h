/* The few device built-ins that the kernels use, so that they compile without a CUDA toolkit. */
#pragma once

#include "backend/pattern.h"

#define KERNEL extern "C" __attribute__((global))

PATTERN_FUNCTION uint32_t thread_index(void) {
    return (uint32_t)__nvvm_read_ptx_sreg_tid_x();
}

PATTERN_FUNCTION uint32_t block_index(void) {
    return (uint32_t)__nvvm_read_ptx_sreg_ctaid_x();
}

PATTERN_FUNCTION uint32_t block_size(void) {
    return (uint32_t)__nvvm_read_ptx_sreg_ntid_x();
}

PATTERN_FUNCTION uint32_t grid_size(void) {
    return (uint32_t)__nvvm_read_ptx_sreg_nctaid_x();
}

PATTERN_FUNCTION void atomic_add(uint64_t *target, uint64_t value) {
    __nvvm_atom_add_gen_ll((long long *)target, (long long)value);
}

PATTERN_FUNCTION void atomic_max(uint64_t *target, uint64_t value) {
    __nvvm_atom_max_gen_ull(target, value);
}

PATTERN_FUNCTION void atomic_add32(uint32_t *target, uint32_t value) {
    __nvvm_atom_add_gen_i((int *)target, (int)value);
}

PATTERN_FUNCTION void atomic_max32(uint32_t *target, uint32_t value) {
    __nvvm_atom_max_gen_ui(target, value);
}

PATTERN_FUNCTION void atomic_or32(uint32_t *target, uint32_t value) {
    __nvvm_atom_or_gen_i((int *)target, (int)value);
}

/* Returns what was there. */
PATTERN_FUNCTION uint32_t atomic_set_if_zero(uint32_t *target, uint32_t value) {
    return (uint32_t)__nvvm_atom_cas_gen_i((int *)target, 0, (int)value);
}

PATTERN_FUNCTION uint64_t device_nanoseconds(void) {
    uint64_t now = 0;
    __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}
