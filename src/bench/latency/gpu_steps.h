/* Single instructions for the latency kernels, which the compiler may neither drop nor merge. */
#pragma once

#include "backend/cuda/intrinsics.h"
#include "bench/latency/gpu_kernels.h"

PATTERN_FUNCTION uint64_t device_cycles(void) {
    uint64_t now = 0;
    __asm__ volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
    return now;
}

/* The assembler must not know that `zero` is zero, or it would turn the atomic into a load. */
PATTERN_FUNCTION uint64_t step_through_memory(GpuChain chain, uint64_t at, uint64_t zero) {
    if (chain == CHAIN_CACHED_LOAD) {
        __asm__ volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at)::"memory");
    } else if (chain == CHAIN_GLOBAL_LOAD) {
        __asm__ volatile("ld.global.cg.u64 %0, [%0];" : "+l"(at)::"memory");
    } else {
        __asm__ volatile("atom.global.add.u64 %0, [%0], %1;" : "+l"(at) : "l"(zero) : "memory");
    }
    return at;
}

/* Gives each thread a word of shared memory that holds its own address. The words are `stride` apart. */
PATTERN_FUNCTION uint32_t start_in_shared(uint32_t stride) {
    static __attribute__((shared)) uint32_t words[SHARED_BANKS * SHARED_BANKS];
    uint64_t address = 0;
    __asm__ volatile("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(&words[thread_index() * stride]));
    __asm__ volatile("st.volatile.shared.u32 [%0], %0;" ::"r"((uint32_t)address) : "memory");
    return (uint32_t)address;
}

PATTERN_FUNCTION uint32_t step_in_core(GpuChain chain, uint32_t value, uint32_t operand) {
    if (chain == CHAIN_SHARED_LOAD) {
        __asm__ volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(value)::"memory");
    } else if (chain == CHAIN_ADD) {
        __asm__ volatile("add.rn.f32 %0, %0, %1;" : "+r"(value) : "r"(operand));
    } else if (chain == CHAIN_MULTIPLY) {
        __asm__ volatile("mul.rn.f32 %0, %0, %1;" : "+r"(value) : "r"(operand));
    } else {
        __asm__ volatile("shl.b32 %0, %0, %1;" : "+r"(value) : "r"(operand));
    }
    return value;
}
