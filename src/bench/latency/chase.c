#include "bench/latency/chase.h"

#include "os/system.h"

/* After three rounds, every bit of the output depends on every bit of the input. */
#define SHUFFLE_ROUNDS 3
/* Some cores wait out each store's miss in turn. Fetching this far ahead keeps all their fill buffers busy.
 */
#define LINK_AHEAD 32
#define ODD_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

/* Permutes the nodes without a table. Each operation is one-to-one on numbers of `bits` bits, and repeating
 * them until the result is in range keeps that property. */
static uint64_t shuffle(const Chase *chase, uint64_t index) {
    const int bits = 64 - __builtin_clzll((chase->nodes - 1) | 1);
    const uint64_t mask = UINT64_MAX >> (64 - bits);
    do {
        for (uint64_t round = 0; round < SHUFFLE_ROUNDS; round++) {
            index = ((index + chase->seed + round) * ODD_MULTIPLIER) & mask;
            index ^= index >> ((bits + 1) / 2);
        }
    } while (index >= chase->nodes);
    return index;
}

void **chase_node(const Chase *chase, uint64_t step) {
    const uint64_t index = step < chase->nodes ? step : step % MAX(chase->nodes, 1);
    return (void **)(chase->memory + shuffle(chase, index) * chase->stride);
}

Chase chase_lay_out(uint8_t *memory, uint64_t bytes, uint64_t stride, uint64_t seed) {
    Chase chase = {.stride = stride, .nodes = bytes / stride, .seed = seed};
    chase.memory = memory;
    chase.at = chase_node(&chase, 0);
    return chase;
}

void chase_link(const Chase *chase, uint64_t first, uint64_t count) {
    void **coming[LINK_AHEAD];
    for (uint64_t step = 0; step < LINK_AHEAD; step++) {
        coming[step] = chase_node(chase, first + step);
    }
    for (uint64_t step = 0; step < count; step++) {
        void ***const place = &coming[step % LINK_AHEAD];
        **place = coming[(step + 1) % LINK_AHEAD];
        *place = chase_node(chase, first + step + LINK_AHEAD);
        /* Past the end may come the first nodes again, which must stay the ones longest unused. */
        if (step + LINK_AHEAD < count) {
            __builtin_prefetch(*place, 1);
        }
    }
}

Chase chase_build(uint8_t *memory, uint64_t bytes, uint64_t stride, uint64_t seed) {
    const Chase chase = chase_lay_out(memory, bytes, stride, seed);
    chase_link(&chase, 0, chase.nodes);
    return chase;
}

void chase_flush(const Chase *chase) {
    for (uint64_t node = 0; node < chase->nodes; node++) {
        const uint8_t *const line = chase->memory + node * chase->stride;
#ifdef __aarch64__
        __asm__ volatile("dc civac, %0\n dsb sy" : : "r"(line) : "memory");
#else
        __asm__ volatile("clflush (%0)\n mfence" : : "r"(line) : "memory");
#endif
    }
}

/* Not sanitized, since the sanitizer's checks would be timed too. */
__attribute__((no_sanitize("address", "undefined"))) static void *follow(void *at, uint64_t steps) {
#pragma GCC unroll 16
    for (uint64_t i = 0; i < steps; i++) {
        at = *(void *volatile *)at;
    }
    return at;
}

double chase_time(Chase *chase, uint64_t steps) {
    const double start = os_now();
    chase->at = follow(chase->at, steps);
    const double seconds = os_now() - start;
    chase->steps += steps;
    return seconds * GIGA / (double)steps;
}

bool chase_check(const Chase *chase, Error *error) {
    return chase->at == chase_node(chase, chase->steps) ||
           FAIL(error, CAUSE_CORRUPT, "a chain of pointers in memory did not lead where it was written to");
}
