/* What the sum kernels share: a thread's running sum, and adding up the threads of a block. */
#pragma once

#include "backend/cuda/intrinsics.h"
#include "bench/sum/vector.h"

#define WARP_THREADS 32
#define METHOD __attribute__((device, always_inline))

/* `Part` holds the sum of a few elements, and `Total` that of any number. */
template <typename PartType, typename TotalType> struct Plain {
    typedef PartType Part;
    typedef TotalType Total;
    Total sum = 0;
    METHOD void add(Part part) {
        sum += part;
    }
    METHOD Total total() const {
        return sum;
    }
};

/* Kahan's sum, since most GPUs add doubles too slowly to keep up with their memory. */
struct Compensated {
    typedef float Part;
    typedef double Total;
    float sum = 0, excess = 0;
    METHOD void add(float part) {
        const float corrected = part - excess;
        const float next = sum + corrected;
        excess = (next - sum) - corrected;
        sum = next;
    }
    METHOD double total() const {
        return (double)sum - (double)excess;
    }
};

/* Calls X(suffix, element, its running sum) for each type of element. */
typedef Plain<double, double> RealSum;
typedef Plain<long long, long long> WholeSum;
#define FOR_EACH_ELEMENT(X)                                                                                  \
    X(f32, float, Compensated) X(f64, double, RealSum) X(i32, int, WholeSum) X(i64, long long, WholeSum)

/* The warp's sum, in its first thread. All of its threads must be here. */
template <typename Total> PATTERN_FUNCTION Total add_up_warp(Total value) {
#pragma unroll
    for (int distance = WARP_THREADS / 2; distance > 0; distance /= 2) {
        int halves[2];
        __builtin_memcpy(halves, &value, sizeof value);
        halves[0] = __nvvm_shfl_sync_down_i32(~0U, halves[0], distance, WARP_THREADS - 1);
        halves[1] = __nvvm_shfl_sync_down_i32(~0U, halves[1], distance, WARP_THREADS - 1);
        Total other;
        __builtin_memcpy(&other, halves, sizeof other);
        value += other;
    }
    return value;
}

/* The study's block reductions, in shared memory. Each leaves the block's sum in its first thread. */
template <typename Total> PATTERN_FUNCTION Total halve(Total *sums, Reduction reduction) {
    const uint32_t rank = thread_index();
    if (reduction == REDUCTION_POWER_OF_TWO) {
        for (uint32_t half = block_size() / 2; half > 0; half /= 2) {
            if (rank < half) {
                sums[rank] += sums[rank + half];
            }
            __syncthreads();
        }
    } else if (reduction == REDUCTION_GENERAL) {
        for (uint32_t count = block_size(); count > 1; count = (count + 1) / 2) {
            if (rank < count / 2) {
                sums[rank] += sums[rank + (count + 1) / 2];
            }
            __syncthreads();
        }
    } else {
#pragma unroll
        for (uint32_t half = SUM_BLOCK_MAX_THREADS / 2; half >= WARP_THREADS; half /= 2) {
            if (half < block_size()) {
                if (rank < half) {
                    sums[rank] += sums[rank + half];
                }
                __syncthreads();
            }
        }
        return rank < WARP_THREADS ? add_up_warp(sums[rank]) : 0;
    }
    return sums[0];
}

template <uint32_t READS, typename Sum, typename Type>
PATTERN_FUNCTION typename Sum::Total add_every_grid(const Type *__restrict__ vector, uint64_t elements) {
    const uint32_t grid = grid_size() * block_size();
    Sum sum;
    uint64_t i = (uint64_t)block_index() * block_size() + thread_index();
#pragma unroll 1
    for (; READS > 1 && i + (READS - 1) * grid < elements; i += READS * grid) {
        typename Sum::Part part = vector[i];
#pragma unroll
        for (uint32_t k = 1; k < READS; k++) {
            part += vector[i + k * grid];
        }
        sum.add(part);
    }
#pragma unroll 1
    for (; i < elements; i += grid) {
        sum.add(vector[i]);
    }
    return sum.total();
}

/* The study's first stage: each thread adds up elements a grid apart, and the block halves those sums. */
template <typename Sum, typename Type>
PATTERN_FUNCTION typename Sum::Total add_up_as_in_study(const Type *vector, uint64_t elements, uint32_t reads,
                                                        Reduction reduction) {
    /* The launch sets the size, so that small blocks do not reserve shared memory that they never use. */
    extern __attribute__((shared)) uint64_t room[];
    typename Sum::Total *const sums = (typename Sum::Total *)room;
    sums[thread_index()] = reads == 1   ? add_every_grid<1, Sum>(vector, elements)
                           : reads == 2 ? add_every_grid<2, Sum>(vector, elements)
                                        : add_every_grid<4, Sum>(vector, elements);
    __syncthreads();
    return halve(sums, reduction);
}
