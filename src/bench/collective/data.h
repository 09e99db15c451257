/* The data of a collective, shared by the host and the kernels. Every element depends on its position and a
 * seed. What is reduced consists of whole numbers, small enough that any order of adding gives the same bits.
 */
#pragma once

#include "backend/pattern.h"

/* The first four are numbered as in NCCL. */
typedef enum { REDUCE_SUM, REDUCE_PRODUCT, REDUCE_MAXIMUM, REDUCE_MINIMUM, REDUCE_NONE } ReduceOperation;

/* In place of a rank: the result over all ranks. */
#define ALL_RANKS 0xFFFFFFFFU

/* What one buffer holds. Element i of part p has the position first + p * part_stride + i. */
typedef struct {
    uint64_t first, part_elements, parts, part_stride;
    uint32_t reduction, rank, ranks, seed;
    uint32_t width;               /* bytes */
    uint32_t limit;               /* all whole numbers up to this are exact */
    uint32_t mantissa_bits, bias; /* 0 for an integer */
} CollectiveData;

PATTERN_FUNCTION uint32_t next_hash(uint32_t hash) {
    return pattern_mix((hash + PATTERN_STEP) * PATTERN_LAP);
}

/* From 0 to before `count`. */
PATTERN_FUNCTION uint32_t scaled(uint32_t hash, uint32_t count) {
    return (uint32_t)((uint64_t)hash * count >> 32);
}

/* One rank, which varies with the position, gives more than the others, so no rank can stand in for another.
 * Where a type is too narrow for all ranks to add something, they take turns. */
PATTERN_FUNCTION uint32_t reduced_number(const CollectiveData *data, uint32_t hash) {
    const uint32_t leader = scaled(hash, data->ranks);
    const uint32_t turn = data->rank >= leader ? data->rank - leader : data->rank + data->ranks - leader;
    hash = next_hash(hash);
    if (data->reduction == REDUCE_SUM) {
        const uint32_t most_terms = data->limit / 2 - 1;
        const uint32_t terms = data->ranks < most_terms ? data->ranks : most_terms;
        const uint32_t span = data->limit / (terms + 1);
        const uint32_t term = 1 + scaled(hash, span);
        const uint32_t more = scaled(next_hash(hash), span);
        return data->rank == ALL_RANKS ? terms * term + more
               : turn == 0             ? term + more
               : turn < terms          ? term
                                       : 0;
    }
    const uint32_t result = 2 + scaled(hash, data->limit - 2);
    return data->rank == ALL_RANKS || turn == 0 ? result
           : data->reduction == REDUCE_PRODUCT  ? 1
           : data->reduction == REDUCE_MAXIMUM  ? result - 1
                                                : result + 1;
}

/* The element's bits. Those beyond its width are zero. */
PATTERN_FUNCTION uint64_t collective_element(const CollectiveData *data, uint64_t position) {
    const uint32_t hash = next_hash(pattern_word(position * 4, data->seed));
    if (data->reduction == REDUCE_NONE) {
        return ((uint64_t)hash << 32 | next_hash(hash)) >> (64 - 8 * data->width);
    }
    const uint32_t number = reduced_number(data, hash);
    if (data->mantissa_bits == 0 || number == 0) {
        return number;
    }
    const uint32_t exponent = 31 - (uint32_t)__builtin_clz(number);
    const uint64_t sign = data->reduction == REDUCE_SUM ? hash & 1 : 0;
    /* The number's leading bit lands in the exponent, and adds the one that is taken off here. */
    return (sign << (8 * data->width - 1)) + ((uint64_t)(exponent + data->bias - 1) << data->mantissa_bits) +
           ((uint64_t)number << (data->mantissa_bits - exponent));
}
