/* Included once for each instruction set, with LOOP(name), TARGET, WIDTH, LOAD and STREAM defined. Lengths
 * are multiples of SIMD_STREAMS lines and stay within one 16 GiB period of the pattern. */

typedef uint32_t LOOP(Vector) __attribute__((vector_size(WIDTH), may_alias));
#define Vector LOOP(Vector)
#define LANES (WIDTH / 4U)
#define EACH_STREAM _Pragma("GCC unroll 4") for (uint32_t stream = 0; stream < SIMD_STREAMS; stream++)
#define EACH_VECTOR_OF_A_LINE                                                                                \
    _Pragma("GCC unroll 4") for (uint64_t at = line; at < line + SIMD_LINE_BYTES; at += WIDTH)

TARGET static inline Vector LOOP(counters)(uint32_t first) {
    Vector counters = {0};
    for (uint32_t lane = 0; lane < LANES; lane++) {
        counters[lane] = first + lane * PATTERN_STEP;
    }
    return counters;
}

TARGET static inline void LOOP(store)(uint8_t *memory, Vector value, Store store) {
    if (store == STORE_STREAMING) {
        STREAM(memory, value);
    } else {
        *(Vector *)memory = value;
    }
}

TARGET static void LOOP(fill)(uint8_t *memory, uint64_t bytes, uint32_t first, uint32_t flip, Store store) {
    Vector counters = LOOP(counters)(first);
    for (uint64_t line = 0; line < bytes; line += SIMD_LINE_BYTES) {
        if (store == STORE_CACHED) {
            __builtin_prefetch(memory + line + SIMD_PREFETCH_BYTES, 1, 2);
        }
        EACH_VECTOR_OF_A_LINE {
            LOOP(store)(memory + at, counters ^ (counters >> PATTERN_SHIFT) ^ flip, store);
            counters += LANES * PATTERN_STEP;
        }
    }
}

TARGET __attribute__((always_inline)) static inline bool
LOOP(matches_by)(const uint8_t *memory, uint64_t bytes, uint32_t first, Load load) {
    const bool in_order = load == LOAD_PREFETCHED;
    const uint64_t apart = in_order ? SIMD_LINE_BYTES : bytes / SIMD_STREAMS;
    const uint64_t skipped = in_order ? (SIMD_STREAMS - 1) * SIMD_LINE_BYTES : 0;
    const uint32_t stream_step = (uint32_t)(apart / 4) * PATTERN_STEP;
    Vector counters = LOOP(counters)(first);
    Vector differences = {0};
    for (uint64_t line = 0; line < (in_order ? bytes : apart); line += SIMD_LINE_BYTES + skipped) {
        EACH_STREAM {
            if (in_order) {
                __builtin_prefetch(memory + stream * apart + line + SIMD_PREFETCH_BYTES, 0, 2);
            }
        }
        EACH_VECTOR_OF_A_LINE {
            EACH_STREAM {
                const uint8_t *const from = memory + stream * apart + at;
                const Vector own = counters + stream * stream_step;
                const Vector found = load == LOAD_STREAMING ? (Vector)LOAD(from) : *(const Vector *)from;
                differences |= found ^ own ^ (own >> PATTERN_SHIFT);
            }
            counters += LANES * PATTERN_STEP;
        }
        counters += (uint32_t)(skipped / 4) * PATTERN_STEP;
    }
    uint32_t any = 0;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        any |= differences[lane];
    }
    return any == 0;
}

/* Each kind of load gets a loop of its own, with no branches in it. */
TARGET static bool LOOP(matches)(const uint8_t *memory, uint64_t bytes, uint32_t first, Load load) {
    return load == LOAD_PREFETCHED ? LOOP(matches_by)(memory, bytes, first, LOAD_PREFETCHED)
           : load == LOAD_SPREAD   ? LOOP(matches_by)(memory, bytes, first, LOAD_SPREAD)
                                   : LOOP(matches_by)(memory, bytes, first, LOAD_STREAMING);
}

TARGET static void LOOP(copy)(uint8_t *destination, const uint8_t *source, uint64_t bytes, Store store) {
    const bool prefetches = simd_quickest_load() == LOAD_PREFETCHED;
    for (uint64_t line = 0; line < bytes; line += SIMD_LINE_BYTES) {
        if (prefetches) {
            __builtin_prefetch(source + line + SIMD_PREFETCH_BYTES, 0, 2);
        }
        EACH_VECTOR_OF_A_LINE {
            LOOP(store)(destination + at, *(const Vector *)(source + at), store);
        }
    }
}

#undef EACH_STREAM
#undef EACH_VECTOR_OF_A_LINE
#undef LANES
#undef Vector
#undef LOOP
#undef TARGET
#undef WIDTH
#undef LOAD
#undef STREAM
