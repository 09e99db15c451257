/* The CUDA kernels. They are plain C and right for any launch shape, down to a single thread, so that a
 * host compiler can build them too, given its own version of intrinsics.h. Pointers and positions are
 * multiples of PATTERN_BLOCK_BYTES; lengths are free. */
#include "backend/cuda/kernels.h"

#ifdef __CUDA__
#include "backend/cuda/intrinsics.h"
#endif

typedef uint32_t Block __attribute__((vector_size(PATTERN_BLOCK_BYTES)));

PATTERN_FUNCTION uint64_t thread_rank(void) {
    return (uint64_t)block_index() * block_size() + thread_index();
}

PATTERN_FUNCTION uint64_t thread_count(void) {
    return (uint64_t)grid_size() * block_size();
}

PATTERN_FUNCTION Block pattern_block(uint64_t position, uint32_t seed) {
    const uint32_t first = pattern_counter(position, seed);
    const Block counters = {first, first + PATTERN_STEP, first + 2 * PATTERN_STEP, first + 3 * PATTERN_STEP};
    return counters ^ (counters >> PATTERN_SHIFT);
}

PATTERN_FUNCTION void record_difference(VerifyResult *result, Block difference, uint64_t position) {
    if ((difference[0] | difference[1] | difference[2] | difference[3]) == 0) {
        return;
    }
    uint64_t words = 0;
    for (int i = 0; i < 4; i++) {
        words += difference[i] != 0;
    }
    atomic_add(&result->bad_words, words);
    atomic_max(&result->first_bad_negated, ~position);
}

KERNEL void copy_kernel(uint8_t *__restrict__ destination, const uint8_t *__restrict__ source,
                        uint64_t bytes) {
    const uint64_t blocks = bytes / sizeof(Block);
    for (uint64_t i = thread_rank(); i < blocks; i += thread_count()) {
        ((Block *)destination)[i] = ((const Block *)source)[i];
    }
    for (uint64_t i = blocks * sizeof(Block) + thread_rank(); i < bytes; i += thread_count()) {
        destination[i] = source[i];
    }
}

KERNEL void fill_kernel(uint8_t *destination, uint64_t position, uint64_t bytes, uint32_t seed,
                        uint32_t flip) {
    const uint64_t blocks = bytes / sizeof(Block);
    for (uint64_t i = thread_rank(); i < blocks; i += thread_count()) {
        ((Block *)destination)[i] = pattern_block(position + i * sizeof(Block), seed) ^ flip;
    }
    for (uint64_t i = blocks * sizeof(Block) + thread_rank(); i < bytes; i += thread_count()) {
        destination[i] = (uint8_t)(pattern_byte(position + i, seed) ^ flip);
    }
}

/* Checks the bytes after the last whole block, and sets the fields of the result that have one writer. */
PATTERN_FUNCTION void check_ends(const uint8_t *source, uint64_t position, uint64_t bytes, uint32_t seed,
                                 VerifyResult *result) {
    const uint64_t tail = bytes / sizeof(Block) * sizeof(Block);
    for (uint64_t word = tail; word < bytes; word += 4) {
        Block difference = {0, 0, 0, 0};
        for (uint64_t i = word; i < bytes && i < word + 4; i++) {
            difference[0] |= (uint32_t)(source[i] ^ pattern_byte(position + i, seed));
        }
        record_difference(result, difference, position + tail);
    }
    for (uint64_t i = 0; i < bytes && i < sizeof(Block); i++) {
        ((uint8_t *)result->head)[i] = source[i];
    }
    result->checked_bytes += bytes;
}

/* Loads that would pass the end repeat the first, which keeps branches out from between them. */
PATTERN_FUNCTION uint64_t nth_load(uint64_t first, uint32_t n, uint64_t blocks) {
    const uint64_t index = first + (uint64_t)n * block_size();
    return index < blocks ? index : first;
}

KERNEL void check_kernel(const uint8_t *__restrict__ source, uint64_t position, uint64_t bytes, uint32_t seed,
                         VerifyResult *result) {
    const Block *const words = (const Block *)source;
    const uint64_t blocks = bytes / sizeof(Block);
    const uint64_t tile = (uint64_t)block_size() * CHECK_LOADS_IN_FLIGHT;
    for (uint64_t i = block_index() * tile + thread_index(); i < blocks; i += grid_size() * tile) {
        Block found[CHECK_LOADS_IN_FLIGHT];
        Block any = {0, 0, 0, 0};
#pragma GCC unroll 8
        for (uint32_t k = 0; k < CHECK_LOADS_IN_FLIGHT; k++) {
            found[k] = words[nth_load(i, k, blocks)];
        }
#pragma GCC unroll 8
        for (uint32_t k = 0; k < CHECK_LOADS_IN_FLIGHT; k++) {
            found[k] ^= pattern_block(position + nth_load(i, k, blocks) * sizeof(Block), seed);
            any |= found[k];
        }
        if ((any[0] | any[1] | any[2] | any[3]) == 0) {
            continue;
        }
#pragma GCC unroll 8
        for (uint32_t k = 0; k < CHECK_LOADS_IN_FLIGHT; k++) {
            if (k == 0 || nth_load(i, k, blocks) != i) {
                record_difference(result, found[k], position + nth_load(i, k, blocks) * sizeof(Block));
            }
        }
    }
    if (thread_rank() == 0) {
        check_ends(source, position, bytes, seed, result);
    }
}

/* One thread of block `block` makes `steps` loads from a ring of the pattern, whose size is a power of two.
 * Each address depends on the load before it, so the time is their latency and every load is checked. */
KERNEL void chase_kernel(const volatile uint8_t *ring, uint64_t ring_bytes, uint64_t start, uint32_t steps,
                         uint32_t seed, uint32_t block, VerifyResult *result) {
    if (block_index() != block || thread_index() != 0) {
        return;
    }
    const uint64_t mask = (ring_bytes - 1) & ~(uint64_t)(CHASE_STRIDE_BYTES - 1);
    uint64_t at = start & mask;
    for (uint32_t step = 0; step < steps; step++) {
        const uint32_t difference = *(const volatile uint32_t *)(ring + at) ^ pattern_word(at, seed);
        const Block wide = {difference, 0, 0, 0};
        record_difference(result, wide, at);
        at = (at + CHASE_STRIDE_BYTES + difference) & mask;
    }
    result->checked_bytes += (uint64_t)steps * sizeof(uint32_t);
}

KERNEL void gate_kernel(volatile Gate *gate, uint64_t timeout_ns) {
    const uint64_t start = device_nanoseconds();
    while (!gate->open) {
        if (device_nanoseconds() - start > timeout_ns) {
            gate->expired = 1;
            return;
        }
    }
}
