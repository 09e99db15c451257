#include "bench/sum/loops.h"

/* The additions made in the element's own precision before a sum is widened. Joining the streams adds two. */
#define RUN_VECTORS 12

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_SEQUENTIAL(name, Type, Accumulator, field, constraint)                                        \
    static SumTotal name(const void *vector, uint64_t elements) {                                            \
        Accumulator sum = 0;                                                                                 \
        for (uint64_t i = 0; i < elements; i++) {                                                            \
            sum += ((const Type *)vector)[i];                                                                \
            constraint;                                                                                      \
        }                                                                                                    \
        return (SumTotal){.field = sum};                                                                     \
    }

/* Elements are added as `Run`, `lanes` at a time, and those sums as `Wide`. */
#define DEFINE_SIMD(name, target, in_order, lanes, Type, Run, Wide, field)                                   \
    target static SumTotal name(const void *vector, uint64_t elements) {                                     \
        typedef Type Loaded __attribute__((vector_size((lanes) * sizeof(Type)), aligned(1), may_alias));     \
        typedef Run Running __attribute__((vector_size((lanes) * sizeof(Run))));                             \
        typedef Wide Widened __attribute__((vector_size((lanes) * sizeof(Wide))));                           \
        const Loaded *const loads = vector;                                                                  \
        const uint64_t part = elements / (lanes) / SIMD_STREAMS;                                             \
        Widened totals = {0};                                                                                \
        for (uint64_t first = 0; first < part; first += RUN_VECTORS) {                                       \
            Running runs[SIMD_STREAMS] = {{0}};                                                              \
            for (uint64_t at = first; at < MIN(first + RUN_VECTORS, part); at++) {                           \
                _Pragma("GCC unroll 4") for (uint64_t stream = 0; stream < SIMD_STREAMS; stream++) {         \
                    const Loaded *const load =                                                               \
                        &loads[in_order ? at * SIMD_STREAMS + stream : stream * part + at];                  \
                    if (in_order && stream * sizeof(Loaded) % SIMD_LINE_BYTES == 0) {                        \
                        __builtin_prefetch((const char *)load + SIMD_PREFETCH_BYTES, 0, 2);                  \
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
        for (uint64_t i = part * SIMD_STREAMS * (lanes); i < elements; i++) {                                \
            sum += ((const Type *)vector)[i];                                                                \
        }                                                                                                    \
        return (SumTotal){.field = sum};                                                                     \
    }

#define DEFINE_TYPES(set, target, in_order, width)                                                           \
    DEFINE_SIMD(set##_f32, target, in_order, (width) / 4, float, float, double, real)                        \
    DEFINE_SIMD(set##_f64, target, in_order, (width) / 8, double, double, double, real)                      \
    DEFINE_SIMD(set##_i32, target, in_order, (width) / 8, int32_t, int64_t, int64_t, whole)                  \
    DEFINE_SIMD(set##_i64, target, in_order, (width) / 8, int64_t, int64_t, int64_t, whole)                  \
    static const SumLoop set[ELEMENT_COUNT] = {set##_f32, set##_f64, set##_i32, set##_i64};
#define DEFINE_SET(set, target, width)                                                                       \
    DEFINE_TYPES(set##_spread, target, false, width)                                                         \
    DEFINE_TYPES(set##_in_order, target, true, width)
#define LOOP_OF(set) (load == LOAD_PREFETCHED ? set##_in_order : set##_spread)[type]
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

SumLoop sum_simd(Element type, Load load) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) {
        return LOOP_OF(avx512);
    }
    if (__builtin_cpu_supports("avx2")) {
        return LOOP_OF(avx2);
    }
#endif
    return LOOP_OF(baseline);
}
