/* The test pattern, shared by the CPU and the CUDA kernels. vulkan/common.glsl repeats it for the shaders. */
#pragma once

/* Device code is compiled without system headers. */
#ifdef __CUDA__
typedef unsigned char uint8_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
#define PATTERN_FUNCTION static inline __attribute__((device, always_inline))
#else
#include <stdint.h>
#define PATTERN_FUNCTION static inline
#endif

/* Odd, so that no two words within 16 GiB are equal and misplaced data cannot pass. */
#define PATTERN_STEP 0x9E3779B1U
/* Added for every 16 GiB, so that the pattern does not repeat there. */
#define PATTERN_LAP 0x85EBCA6BU
/* Folds the high bits into the low ones, which would otherwise only count. */
#define PATTERN_SHIFT 15
/* XORed into the pattern to poison a destination: every bit differs from what should arrive. */
#define PATTERN_POISON 0xFFFFFFFFU
/* Kernels and shaders move this much at a time, and every range starts on a multiple of it. */
#define PATTERN_BLOCK_BYTES 16

/* What a check found. All zeros is the state to start from. */
typedef struct {
    uint64_t checked_bytes;     /* proves that the check ran */
    uint64_t bad_words;         /* 32-bit words that differ */
    uint64_t first_bad_negated; /* ~position of the first bad block, so that an atomic maximum finds it */
    uint32_t head[4];           /* the first block of the range, as it was read */
} VerifyResult;

PATTERN_FUNCTION uint32_t pattern_counter(uint64_t position, uint32_t seed) {
    const uint64_t word = position / 4;
    return (uint32_t)word * PATTERN_STEP + (uint32_t)(word >> 32) * PATTERN_LAP + seed;
}

PATTERN_FUNCTION uint32_t pattern_mix(uint32_t counter) {
    return counter ^ (counter >> PATTERN_SHIFT);
}

/* The word that holds byte `position`. */
PATTERN_FUNCTION uint32_t pattern_word(uint64_t position, uint32_t seed) {
    return pattern_mix(pattern_counter(position, seed));
}

PATTERN_FUNCTION uint8_t pattern_byte(uint64_t position, uint32_t seed) {
    return (uint8_t)(pattern_word(position, seed) >> (position % 4 * 8));
}
