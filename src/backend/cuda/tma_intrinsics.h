/* Hopper's bulk copies and the barriers that they signal, in PTX 8.0, which clang 14 has no built-ins for. */
#pragma once

#include "backend/cuda/intrinsics.h"

#define SHARED __attribute__((shared))

PATTERN_FUNCTION uint32_t shared_address(const volatile void *pointer) {
    return (uint32_t)(uint64_t)(const volatile __attribute__((address_space(3))) void *)pointer;
}

PATTERN_FUNCTION uint64_t global_address(const void *pointer) {
    return (uint64_t)(const __attribute__((address_space(1))) void *)pointer;
}

/* Each phase of the barrier ends when one bulk_load has arrived. */
PATTERN_FUNCTION void barrier_init(uint64_t *barrier) {
    __asm__ volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(barrier)) : "memory");
}

/* Bulk copies see this thread's earlier writes to shared memory only after this. */
PATTERN_FUNCTION void fence_for_bulk_copies(void) {
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* Whether the phase of that parity has ended. The hardware waits for it a little while. */
PATTERN_FUNCTION bool barrier_try_wait(uint64_t *barrier, uint32_t parity) {
    uint32_t ended = 0;
    __asm__ volatile("{ .reg .pred ended;\n\t"
                     "mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2;\n\t"
                     "selp.u32 %0, 1, 0, ended; }"
                     : "=r"(ended)
                     : "r"(shared_address(barrier)), "r"(parity)
                     : "memory");
    return ended != 0;
}

PATTERN_FUNCTION void bulk_load(void *stage, const uint8_t *source, uint32_t bytes, uint64_t *barrier) {
    const uint32_t to = shared_address(stage);
    const uint64_t from = global_address(source);
    const uint32_t signal = shared_address(barrier);
    __asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(signal), "r"(bytes)
                     : "memory");
    __asm__ volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
        "l"(from), "r"(bytes), "r"(signal)
        : "memory");
}

PATTERN_FUNCTION void bulk_store(uint8_t *destination, const void *stage, uint32_t bytes) {
    const uint64_t to = global_address(destination);
    const uint32_t from = shared_address(stage);
    __asm__ volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(from),
                     "r"(bytes)
                     : "memory");
    __asm__ volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/* Waits until the stores have read their stages. Their writes end by the time that the kernel does. */
PATTERN_FUNCTION void wait_for_stages(void) {
    __asm__ volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

/* The stream then gives CUDA_ERROR_LAUNCH_FAILED. */
PATTERN_FUNCTION void fail_kernel(void) {
    __asm__ volatile("trap;");
}
