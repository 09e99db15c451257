/* The sum kernels. Vectors start on a multiple of 16 bytes, and blocks are whole warps. */
#include "bench/sum/reduce.cuh"

/* Writes `copies` of a vector, `stride` bytes apart. */
KERNEL void vector_kernel(uint8_t *pool, uint64_t stride, uint64_t copies, uint64_t elements, Element type,
                          Data data) {
    const uint64_t grid = (uint64_t)grid_size() * block_size();
    for (uint64_t i = (uint64_t)block_index() * block_size() + thread_index(); i < copies * elements;
         i += grid) {
        write_element(pool + i / elements * stride, type, data, i % elements);
    }
}

/* The block's sum, in its first thread. */
template <typename Total> PATTERN_FUNCTION Total add_up_block(Total value, volatile Total *warps) {
    const uint32_t rank = thread_index();
    value = add_up_warp(value);
    if (block_size() == WARP_THREADS) {
        return value;
    }
    if (rank % WARP_THREADS == 0) {
        warps[rank / WARP_THREADS] = value;
    }
    __syncthreads();
    return rank < WARP_THREADS ? add_up_warp(rank < block_size() / WARP_THREADS ? warps[rank] : 0) : 0;
}

typedef uint32_t Words __attribute__((ext_vector_type(4)));

/* Gives zeros unless `wanted`. The compiler would use a branch, and each load would wait for the last. */
PATTERN_FUNCTION Words load_if(const void *address, bool wanted) {
    uint32_t a = 0, b = 0, c = 0, d = 0;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4]; }"
                     : "+r"(a), "+r"(b), "+r"(c), "+r"(d)
                     : "l"(address), "r"((uint32_t)wanted));
    return (Words){a, b, c, d};
}

/* A block takes every grid-th tile of ONE_PASS_LOADS loads for each of its threads. */
template <typename Sum, typename Type>
PATTERN_FUNCTION typename Sum::Total add_up_tiles(const Type *__restrict__ vector, uint64_t elements) {
    const uint32_t LANES = PATTERN_BLOCK_BYTES / sizeof(Type);
    typedef Type Load __attribute__((ext_vector_type(LANES)));
    const uint64_t loads = elements / LANES;
    const uint32_t tile = block_size() * ONE_PASS_LOADS;
    Sum sum;
#pragma unroll 1
    for (uint64_t i = (uint64_t)block_index() * tile + thread_index(); i < loads;
         i += (uint64_t)grid_size() * tile) {
        Load found[ONE_PASS_LOADS];
#pragma unroll
        for (uint32_t k = 0; k < ONE_PASS_LOADS; k++) {
            found[k] =
                (Load)load_if((const Load *)vector + i + k * block_size(), i + k * block_size() < loads);
        }
        typename Sum::Part part = 0;
#pragma unroll
        for (uint32_t k = 0; k < ONE_PASS_LOADS; k++) {
            typename Sum::Part own = found[k][0];
#pragma unroll
            for (uint32_t lane = 1; lane < LANES; lane++) {
                own += found[k][lane];
            }
            part += own;
        }
        sum.add(part);
    }
    if (block_index() == 0 && loads * LANES + thread_index() < elements) {
        sum.add(vector[loads * LANES + thread_index()]);
    }
    return sum.total();
}

/* A slot holds a block's sum XORed with this mask, so that zero means empty: the mask is a NaN, and an
 * integer that no sum reaches. The sum is its own flag, so no fence is needed, which saves 1 us. */
#define SLOT_MASK 0xFFF5A5A5A5A5A5A5ULL
/* These polls take several seconds. After them the sum is left wrong, and its check fails. */
#define POLLS_MAX (1U << 24)

template <typename Total> PATTERN_FUNCTION Total take_from_slot(volatile uint64_t *slot) {
    uint64_t bits = *slot;
    for (uint32_t polls = 0; bits == 0 && polls < POLLS_MAX; polls++) {
        bits = *slot;
    }
    *slot = 0;
    return __builtin_bit_cast(Total, bits ^ SLOT_MASK);
}

/* The block that starts last adds up the others' sums, always in the same order, so the result repeats bit
 * for bit. The slots are empty before and after. */
template <typename Sum, typename Type>
PATTERN_FUNCTION void sum_in_one_pass(const Type *__restrict__ vector, uint64_t elements,
                                      typename Sum::Total *result, volatile uint64_t *slots) {
    typedef typename Sum::Total Total;
    /* Volatile, since clang 14 moves loads of a static past a barrier. */
    static volatile __attribute__((shared)) Total warps[WARP_THREADS];
    const uint32_t last = grid_size() - 1;
    Total total = add_up_tiles<Sum>(vector, elements);
    for (uint32_t i = thread_index(); block_index() == last && i < last; i += block_size()) {
        total += take_from_slot<Total>(&slots[i]);
    }
    total = add_up_block(total, warps);
    if (thread_index() == 0 && block_index() == last) {
        *result = total;
    } else if (thread_index() == 0) {
        slots[block_index()] = __builtin_bit_cast(uint64_t, total) ^ SLOT_MASK;
    }
}

/* The bounds keep a kernel to 32 registers, so that a multiprocessor holds all the threads that it can. */
#define DEFINE_KERNELS(suffix, Type, Sum)                                                                    \
    KERNEL __attribute__((launch_bounds(SUM_BLOCK_MAX_THREADS, 2))) void one_pass_##suffix(                  \
        const Type *__restrict__ vector, uint64_t elements, Sum::Total *result, uint64_t *slots) {           \
        sum_in_one_pass<Sum>(vector, elements, result, slots);                                               \
    }                                                                                                        \
    KERNEL __attribute__((launch_bounds(SUM_BLOCK_MAX_THREADS, 2))) void study_##suffix(                     \
        const Type *__restrict__ vector, uint64_t elements, Sum::Total *partials, uint32_t reads,            \
        Reduction reduction) {                                                                               \
        const Sum::Total total = add_up_as_in_study<Sum>(vector, elements, reads, reduction);                \
        if (thread_index() == 0) {                                                                           \
            partials[block_index()] = total;                                                                 \
        }                                                                                                    \
    }
FOR_EACH_ELEMENT(DEFINE_KERNELS)
