/* A pass over GPU memory: it checks one pattern, writes another, and does arithmetic meanwhile. The kernels
 * and the code that launches them share this, and vulkan/pass.comp repeats it. */
#pragma once

#include "backend/pattern.h"

/* Blocks that each thread takes at once. Its arithmetic runs while they are on their way. */
#define PASS_LOADS 4
/* Threads whose numbers differ by a multiple of this do the same arithmetic, and must agree. */
#define PASS_LANES 32

PATTERN_FUNCTION uint32_t bits_of(float value) {
    uint32_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

PATTERN_FUNCTION float float_of(uint32_t bits) {
    float value = 0;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* Word i of a range is (pattern_mix(counter + i * PATTERN_STEP) & mask) ^ flip. */
typedef struct {
    uint32_t counter, mask, flip;
} PassPattern;

typedef struct {
    uint32_t blocks; /* of PATTERN_BLOCK_BYTES; at most 4 GiB of them */
    uint32_t checks, writes, backwards;
    uint32_t rounds, seed; /* of the arithmetic */
    PassPattern expected, next;
} PassArguments;

/* What a pass found. Places are numbers of words in its range. All zeros is the state to start from. */
typedef struct {
    uint32_t blocks; /* proves that the pass ran */
    uint32_t bad_words, bad_bits;
    uint32_t first_bad_negated, last_bad;
    uint32_t miscalculations;
    uint32_t operations; /* that one thread does in a round */
} PassTally;
