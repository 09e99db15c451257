/* The CPU's loops over memory, in the widest vectors that it has. Pointers and positions are multiples of
 * 256 bytes, unless the length is below that. */
#pragma once

#include "backend/pattern.h"

#include <stdbool.h>

typedef enum {
    STORE_STREAMING, /* around the caches, without reading each line first */
    STORE_CACHED,
    STORE_COUNT
} Store;

/* Ways to keep many lines in flight. */
typedef enum {
    LOAD_SPREAD,     /* at four places at once: 19 GB/s on a Zen 3 core, against 13 at one */
    LOAD_PREFETCHED, /* in order, asking ahead: 117 GB/s on sixteen Xeon cores, against 100 when spread */
    LOAD_STREAMING,  /* spread; the only quick way to read write-combined memory, and 7% slower on the rest */
    LOAD_COUNT
} Load;

#define SIMD_LINE_BYTES 64
#define SIMD_STREAMS 4
/* Hardware prefetchers stop at the edge of a 4 KiB page. */
#define SIMD_PREFETCH_BYTES 4096

/* For cached memory. Software prefetch costs a Zen 3 core a tenth, and gains a Zen 5, which has AVX-512, a
 * fifth. */
static inline Load simd_quickest_load(void) {
#ifdef __x86_64__
    return __builtin_cpu_is("intel") || __builtin_cpu_supports("avx512f") ? LOAD_PREFETCHED : LOAD_SPREAD;
#else
    return LOAD_SPREAD;
#endif
}

const char *simd_name(void);
void simd_fill(uint8_t *memory, uint64_t position, uint64_t bytes, uint32_t seed, uint32_t flip, Store store);
void simd_check(const uint8_t *memory, uint64_t position, uint64_t bytes, uint32_t seed, Load load,
                VerifyResult *result);
void simd_copy(uint8_t *destination, const uint8_t *source, uint64_t bytes, Store store);
