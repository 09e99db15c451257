/* What the latency kernels and the code that launches them agree on. */
#pragma once

#include "backend/pattern.h"

typedef enum {
    CHAIN_CACHED_LOAD, /* may hit in L1 */
    CHAIN_GLOBAL_LOAD, /* bypasses L1 */
    CHAIN_ATOMIC,
    CHAIN_SHARED_LOAD, /* this and the rest need no ring */
    CHAIN_ADD,
    CHAIN_MULTIPLY,
    CHAIN_SHIFT
} GpuChain;

#define CHAIN_SAMPLES 32
/* The operations in one sample. Two clock reads then cost under 0.2% of the quickest sample. */
#define CHAIN_STEPS 1024
/* One node of a ring for each line of the cache. */
#define RING_NODE_BYTES 128
#define SHARED_BANKS 32

typedef struct {
    uint64_t cycles[CHAIN_SAMPLES];
    uint64_t all_cycles, all_nanoseconds; /* of the whole kernel; their ratio is the cycle time */
    uint64_t end;                         /* where the chain led */
} ChainTimes;

/* A ring of pointers follows a congruential sequence modulo the next power of two. These constants make that
 * one whole cycle, and skipping the nodes past the end keeps it one. */
PATTERN_FUNCTION uint32_t ring_next(uint32_t node, uint32_t nodes) {
    uint32_t mask = 0;
    while (mask < nodes - 1) {
        mask = 2 * mask + 1;
    }
    do {
        node = (node * PATTERN_STEP + PATTERN_LAP) & mask;
    } while (node >= nodes);
    return node;
}
