/* SplitMix64: the same numbers on every platform, which no CPU can predict and no drive can compress. */
#pragma once

#include "util/util.h"

static inline uint64_t random_at(uint64_t index) {
    uint64_t bits = index * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

static inline uint64_t random_next(uint64_t *index) {
    return random_at(++*index);
}
