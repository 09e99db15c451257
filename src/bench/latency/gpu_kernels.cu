/* The kernels of the ladder's GPU rows. Each does a fixed amount of work. A host compiler can build them too,
 * if it is given its own version of gpu_steps.h. */
#include "bench/latency/gpu_kernels.h"

#ifdef __CUDA__
#include "bench/latency/gpu_steps.h"
#endif

/* Steps between two branches of a loop. Twice as many still fit the first-level instruction cache. */
#define UNROLLED 64

KERNEL void empty_kernel(void) {
}

/* `address` is that of `ring`, as the chain will use it. */
KERNEL void ring_kernel(uint8_t *ring, uint64_t address, uint32_t nodes) {
    for (uint32_t node = block_index() * block_size() + thread_index(); node < nodes;
         node += grid_size() * block_size()) {
        *(uint64_t *)(ring + (uint64_t)node * RING_NODE_BYTES) =
            address + (uint64_t)ring_next(node, nodes) * RING_NODE_BYTES;
    }
}

/* The loop's branch costs nothing here, since it runs while a load is waited for. */
PATTERN_FUNCTION uint64_t walk(GpuChain chain, uint64_t at, uint64_t zero) {
#pragma GCC unroll 16
    for (uint32_t step = 0; step < CHAIN_STEPS; step++) {
        at = step_through_memory(chain, at, zero);
    }
    return at;
}

PATTERN_FUNCTION void time_walks(GpuChain chain, uint64_t at, uint64_t zero, uint32_t warm_steps,
                                 ChainTimes *times) {
    for (uint32_t step = 0; step < warm_steps; step++) {
        at = step_through_memory(chain, at, zero);
    }
    /* The samples stay local until the end, since a store to memory could evict a node. */
    uint32_t cycles[CHAIN_SAMPLES];
#pragma GCC unroll 1
    for (uint32_t sample = 0; sample < CHAIN_SAMPLES; sample++) {
        const uint64_t start = device_cycles();
        at = walk(chain, at, zero);
        cycles[sample] = (uint32_t)(device_cycles() - start);
    }
    for (uint32_t sample = 0; sample < CHAIN_SAMPLES; sample++) {
        times->cycles[sample] = cycles[sample];
    }
    times->end = at;
}

PATTERN_FUNCTION uint64_t time_loop(GpuChain chain, uint32_t *value, uint32_t operand, uint32_t blocks) {
    const uint64_t start = device_cycles();
#pragma GCC unroll 1
    for (uint32_t lap = 0; lap < CHAIN_STEPS / UNROLLED; lap++) {
#pragma GCC unroll 128
        for (uint32_t step = 0; step < blocks * UNROLLED; step++) {
            *value = step_in_core(chain, *value, operand);
        }
    }
    return device_cycles() - start;
}

/* These steps are too quick to hide a loop's branch. So a sample is the difference between two loops that
 * have the same number of laps, but not of steps. */
PATTERN_FUNCTION void time_slopes(GpuChain chain, uint32_t start, uint32_t operand, ChainTimes *times) {
    uint32_t value = start;
    /* The first round only fetches the instructions. */
#pragma GCC unroll 1
    for (uint32_t round = 0; round <= CHAIN_SAMPLES; round++) {
        const uint64_t shorter = time_loop(chain, &value, operand, 1);
        const uint64_t longer = time_loop(chain, &value, operand, 2);
        if (thread_index() == 0 && round > 0) {
            times->cycles[round - 1] = longer > shorter ? longer - shorter : 0;
        }
    }
    if (thread_index() == 0) {
        times->end = value ^ start;
    }
}

PATTERN_FUNCTION void store_clocks(uint64_t first_nanosecond, uint64_t first_cycle, ChainTimes *times) {
    const uint64_t cycles = device_cycles() - first_cycle;
    const uint64_t nanoseconds = device_nanoseconds() - first_nanosecond;
    if (thread_index() == 0) {
        times->all_cycles = cycles;
        times->all_nanoseconds = nanoseconds;
    }
}

/* One thread walks a ring from `start`. The kernel uses no shared memory, which would shrink the L1. */
KERNEL void walk_kernel(GpuChain chain, uint64_t start, uint32_t warm_steps, ChainTimes *times) {
    const uint64_t first_nanosecond = device_nanoseconds();
    const uint64_t first_cycle = device_cycles();
    const uint64_t zero = thread_index();
    if (chain == CHAIN_CACHED_LOAD) {
        time_walks(CHAIN_CACHED_LOAD, start, zero, warm_steps, times);
    } else if (chain == CHAIN_GLOBAL_LOAD) {
        time_walks(CHAIN_GLOBAL_LOAD, start, zero, warm_steps, times);
    } else {
        time_walks(CHAIN_ATOMIC, start, zero, warm_steps, times);
    }
    store_clocks(first_nanosecond, first_cycle, times);
}

/* One warp runs a chain. `start` is a stride in shared memory, or a value that `operand` leaves as it is. */
KERNEL void slope_kernel(GpuChain chain, uint64_t start, uint32_t operand, ChainTimes *times) {
    const uint64_t first_nanosecond = device_nanoseconds();
    const uint64_t first_cycle = device_cycles();
    /* Each thread has its own value, since a value that the warp shared would go to its scalar unit. */
    const uint32_t value = (uint32_t)start + thread_index();
    if (chain == CHAIN_SHARED_LOAD) {
        time_slopes(CHAIN_SHARED_LOAD, start_in_shared((uint32_t)start), 0, times);
    } else if (chain == CHAIN_ADD) {
        time_slopes(CHAIN_ADD, value, operand, times);
    } else if (chain == CHAIN_MULTIPLY) {
        time_slopes(CHAIN_MULTIPLY, value, operand, times);
    } else {
        time_slopes(CHAIN_SHIFT, value, operand, times);
    }
    store_clocks(first_nanosecond, first_cycle, times);
}
