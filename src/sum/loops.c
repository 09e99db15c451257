#include "sum/loops.h"

#include "gpu/cpu/simd.h"

#include <string.h>

/* As in gpu/cpu/simd.c: several places at once keep more lines in flight. */
#define STREAMS 4
#define LINE_BYTES 64
#define PREFETCH_BYTES 1024
/* Additions in the element's own precision before a sum is widened; two more join the streams. */
#define RUN_VECTORS 12

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_SEQUENTIAL(name, Type, Accumulator, field, constraint)                                        \
    static Total name(const void *vector, uint64_t elements) {                                               \
        Accumulator sum = 0;                                                                                 \
        for (uint64_t i = 0; i < elements; i++) {                                                            \
            sum += ((const Type *)vector)[i];                                                                \
            constraint;                                                                                      \
        }                                                                                                    \
        return (Total){.field = sum};                                                                        \
    }

/* Elements are added as `Run`, `lanes` at a time, and those sums as `Wide`. */
#define DEFINE_SIMD(name, target, lanes, Type, Run, Wide, field)                                             \
    target static Total name(const void *vector, uint64_t elements) {                                        \
        typedef Type Loaded __attribute__((vector_size((lanes) * sizeof(Type)), aligned(1), may_alias));     \
        typedef Run Running __attribute__((vector_size((lanes) * sizeof(Run))));                             \
        typedef Wide Widened __attribute__((vector_size((lanes) * sizeof(Wide))));                           \
        const Loaded *const loads = vector;                                                                  \
        const uint64_t part = elements / (lanes) / STREAMS;                                                  \
        const bool prefetches = simd_gains_by_prefetch();                                                    \
        Widened totals = {0};                                                                                \
        for (uint64_t first = 0; first < part; first += RUN_VECTORS) {                                       \
            Running runs[STREAMS] = {{0}};                                                                   \
            for (uint64_t at = first; at < MIN(first + RUN_VECTORS, part); at++) {                           \
                _Pragma("GCC unroll 4") for (uint64_t stream = 0; stream < STREAMS; stream++) {              \
                    const Loaded *const load = &loads[stream * part + at];                                   \
                    if (prefetches && at * sizeof(Loaded) % LINE_BYTES == 0) {                               \
                        __builtin_prefetch((const char *)load + PREFETCH_BYTES, 0, 2);                       \
                    }                                                                                        \
                    runs[stream] += __builtin_convertvector(*load, Running);                                 \
                }                                                                                            \
            }                                                                                                \
            totals += __builtin_convertvector((runs[0] + runs[1]) + (runs[2] + runs[3]), Widened);           \
        }                                                                                                    \
        Wide sum = 0;                                                                                        \
        for (uint64_t lane = 0; lane < (lanes); lane++) {                                                    \
            sum += totals[lane];                                                                             \
        }                                                                                                    \
        for (uint64_t i = part * STREAMS * (lanes); i < elements; i++) {                                     \
            sum += ((const Type *)vector)[i];                                                                \
        }                                                                                                    \
        return (Total){.field = sum};                                                                        \
    }

#define DEFINE_SET(set, target, width)                                                                       \
    DEFINE_SIMD(set##_f32, target, (width) / 4, float, float, double, real)                                  \
    DEFINE_SIMD(set##_f64, target, (width) / 8, double, double, double, real)                                \
    DEFINE_SIMD(set##_i32, target, (width) / 8, int32_t, int64_t, int64_t, whole)                            \
    DEFINE_SIMD(set##_i64, target, (width) / 8, int64_t, int64_t, int64_t, whole)                            \
    static const SumLoop set[ELEMENT_COUNT] = {set##_f32, set##_f64, set##_i32, set##_i64};
/* NOLINTEND(bugprone-macro-parentheses) */

/* A compiler may not reorder floats, but it would turn a loop over integers into vectors. */
#define KEEP_SCALAR __asm__("" : "+r"(sum))
DEFINE_SEQUENTIAL(sequential_f32, float, float, real, (void)0)
DEFINE_SEQUENTIAL(sequential_f64, double, double, real, (void)0)
DEFINE_SEQUENTIAL(sequential_i32, int32_t, int64_t, whole, KEEP_SCALAR)
DEFINE_SEQUENTIAL(sequential_i64, int64_t, int64_t, whole, KEEP_SCALAR)

DEFINE_SET(baseline, , 16)
#ifdef __x86_64__
DEFINE_SET(avx2, __attribute__((target("avx2"))), 32)
DEFINE_SET(avx512, __attribute__((target("avx512f"))), 64)
#endif

SumLoop sum_sequential(Element type) {
    static const SumLoop loops[ELEMENT_COUNT] = {sequential_f32, sequential_f64, sequential_i32,
                                                 sequential_i64};
    return loops[type];
}

SumLoop sum_simd(Element type) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) {
        return avx512[type];
    }
    if (__builtin_cpu_supports("avx2")) {
        return avx2[type];
    }
#endif
    return baseline[type];
}
