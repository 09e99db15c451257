/* The CPU's loops over memory, in the widest vectors that it has. Pointers and positions are multiples of
 * 256 bytes, unless the length is below that. */
#ifndef BUSMETER_GPU_CPU_SIMD_H
#define BUSMETER_GPU_CPU_SIMD_H

#include "gpu/pattern.h"

#include <stdbool.h>

typedef enum {
    STORE_STREAMING, /* around the caches, without reading each line first */
    STORE_CACHED,
    STORE_COUNT
} Store;

/* Software prefetch helps a Xeon by a tenth, and costs a Zen core as much. */
static inline bool simd_gains_by_prefetch(void) {
#ifdef __x86_64__
    return __builtin_cpu_is("intel");
#else
    return false;
#endif
}

const char *simd_name(void);
void simd_fill(uint8_t *memory, uint64_t position, uint64_t bytes, uint32_t seed, uint32_t flip, Store store);
void simd_check(const uint8_t *memory, uint64_t position, uint64_t bytes, uint32_t seed, Tally *tally);
void simd_copy(uint8_t *destination, const uint8_t *source, uint64_t bytes, Store store);

#endif
