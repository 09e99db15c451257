#include "backend/simd.h"

#include "util/util.h"

#include <stdatomic.h>
#include <string.h>

/* Divides the pattern's 16 GiB period, and is short enough to search word by word for a difference. */
#define RUN_BYTES (256 * KIB)

typedef struct {
    const char *name;
    void (*fill)(uint8_t *memory, uint64_t bytes, uint32_t first, uint32_t flip, Store store);
    bool (*matches)(const uint8_t *memory, uint64_t bytes, uint32_t first, Load load);
    void (*copy)(uint8_t *destination, const uint8_t *source, uint64_t bytes, Store store);
} SimdLoops;

#ifdef __x86_64__
#include <immintrin.h>

#define LOOP(name) name##_avx512
#define TARGET __attribute__((target("avx512f")))
#define WIDTH 64
#define LOAD(memory) _mm512_stream_load_si512((void *)(memory))
#define STREAM(memory, value) _mm512_stream_si512((__m512i *)(memory), (__m512i)(value))
#include "backend/simd_loops.h"

#define LOOP(name) name##_avx2
#define TARGET __attribute__((target("avx2")))
#define WIDTH 32
#define LOAD(memory) _mm256_stream_load_si256((const __m256i *)(memory))
#define STREAM(memory, value) _mm256_stream_si256((__m256i *)(memory), (__m256i)(value))
#include "backend/simd_loops.h"

#define BASELINE "SSE2"
#define STREAM(memory, value) _mm_stream_si128((__m128i *)(memory), (__m128i)(value))
#else
/* Arm's cores notice a run of whole-line stores and stream them unasked. */
#ifdef __aarch64__
#define BASELINE "NEON"
#else
#define BASELINE "portable"
#endif
#define STREAM(memory, value) memcpy(memory, &(value), WIDTH)
#endif

#define LOOP(name) name##_baseline
#define TARGET
#define WIDTH 16
#define LOAD(memory) (*(const Vector *)(memory))
#include "backend/simd_loops.h"

static SimdLoops widest(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) {
        return (SimdLoops){"AVX-512", fill_avx512, matches_avx512, copy_avx512};
    }
    if (__builtin_cpu_supports("avx2")) {
        return (SimdLoops){"AVX2", fill_avx2, matches_avx2, copy_avx2};
    }
#endif
    return (SimdLoops){BASELINE, fill_baseline, matches_baseline, copy_baseline};
}

/* Streaming stores are not ordered with anything until a fence. */
static void drain_stores(void) {
#ifdef __x86_64__
    _mm_sfence();
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

/* What the loops can take from `position` up to the next multiple of RUN_BYTES; zero if that is nothing. */
static uint64_t next_run(uint64_t position, uint64_t bytes) {
    const uint64_t step = (uint64_t)SIMD_STREAMS * SIMD_LINE_BYTES;
    return MIN(bytes, RUN_BYTES - position % RUN_BYTES) / step * step;
}

const char *simd_name(void) {
    return widest().name;
}

void simd_fill(uint8_t *memory, uint64_t position, uint64_t bytes, uint32_t seed, uint32_t flip,
               Store store) {
    const SimdLoops loops = widest();
    uint64_t done = 0;
    for (uint64_t run = 0; (run = next_run(position + done, bytes - done)) > 0; done += run) {
        loops.fill(memory + done, run, pattern_counter(position + done, seed), flip, store);
    }
    for (; done < bytes; done++) {
        memory[done] = (uint8_t)(pattern_byte(position + done, seed) ^ flip);
    }
    drain_stores();
}

/* Returns how many words differ. */
static uint64_t check_words(const uint8_t *memory, uint64_t position, uint64_t bytes, uint32_t seed,
                            VerifyResult *result) {
    uint64_t bad = 0;
    for (uint64_t at = 0; at < bytes; at += sizeof(uint32_t)) {
        const uint32_t expected = pattern_word(position + at, seed);
        if (memcmp(memory + at, &expected, MIN(sizeof expected, bytes - at)) != 0) {
            const uint64_t block = (position + at) / PATTERN_BLOCK_BYTES * PATTERN_BLOCK_BYTES;
            result->first_bad_negated = MAX(result->first_bad_negated, ~block);
            bad++;
        }
    }
    return bad;
}

void simd_check(const uint8_t *memory, uint64_t position, uint64_t bytes, uint32_t seed, Load load,
                VerifyResult *result) {
    const SimdLoops loops = widest();
    uint64_t done = 0;
    for (uint64_t run = 0; (run = next_run(position + done, bytes - done)) > 0; done += run) {
        if (!loops.matches(memory + done, run, pattern_counter(position + done, seed), load)) {
            const uint64_t bad = check_words(memory + done, position + done, run, seed, result);
            /* A word that reads right the second time was still wrong once. */
            result->bad_words += MAX(bad, 1);
            result->first_bad_negated = MAX(result->first_bad_negated, bad > 0 ? 0 : ~(position + done));
        }
    }
    result->bad_words += check_words(memory + done, position + done, bytes - done, seed, result);
    result->checked_bytes += bytes;
}

void simd_copy(uint8_t *destination, const uint8_t *source, uint64_t bytes, Store store) {
    const uint64_t lines = bytes / SIMD_LINE_BYTES * SIMD_LINE_BYTES;
    widest().copy(destination, source, lines, store);
    memcpy(destination + lines, source + lines, bytes - lines);
    drain_stores();
}
