/* Included once for each instruction set, with LOOP(name), TARGET, WIDTH, LOAD and STREAM defined. Lengths
 * are multiples of STREAMS lines and stay within one lap of the pattern. */

typedef uint32_t LOOP(Vector) __attribute__((vector_size(WIDTH), may_alias));
#define Vector LOOP(Vector)
#define LANES (WIDTH / 4U)
#define EACH_STREAM _Pragma("GCC unroll 4") for (uint32_t stream = 0; stream < STREAMS; stream++)
#define EACH_VECTOR_OF_A_LINE                                                                                \
    _Pragma("GCC unroll 4") for (uint64_t at = line; at < line + LINE_BYTES; at += WIDTH)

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
    for (uint64_t line = 0; line < bytes; line += LINE_BYTES) {
        if (store == STORE_CACHED) {
            __builtin_prefetch(memory + line + PREFETCH_BYTES, 1, 2);
        }
        EACH_VECTOR_OF_A_LINE {
            LOOP(store)(memory + at, counters ^ (counters >> PATTERN_SHIFT) ^ flip, store);
            counters += LANES * PATTERN_STEP;
        }
    }
}

TARGET static bool LOOP(matches)(const uint8_t *memory, uint64_t bytes, uint32_t first) {
    const uint64_t part = bytes / STREAMS;
    const uint32_t part_step = (uint32_t)(part / 4) * PATTERN_STEP;
    const bool prefetches = simd_gains_by_prefetch();
    Vector counters = LOOP(counters)(first);
    Vector differences = {0};
    for (uint64_t line = 0; line < part; line += LINE_BYTES) {
        EACH_STREAM {
            if (prefetches) {
                __builtin_prefetch(memory + stream * part + line + PREFETCH_BYTES / STREAMS, 0, 2);
            }
        }
        EACH_VECTOR_OF_A_LINE {
            EACH_STREAM {
                const Vector own = counters + stream * part_step;
                differences |= (Vector)LOAD(memory + stream * part + at) ^ own ^ (own >> PATTERN_SHIFT);
            }
            counters += LANES * PATTERN_STEP;
        }
    }
    uint32_t any = 0;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        any |= differences[lane];
    }
    return any == 0;
}

TARGET static void LOOP(copy)(uint8_t *destination, const uint8_t *source, uint64_t bytes, Store store) {
    const bool prefetches = simd_gains_by_prefetch();
    for (uint64_t line = 0; line < bytes; line += LINE_BYTES) {
        if (prefetches) {
            __builtin_prefetch(source + line + PREFETCH_BYTES, 0, 2);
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
