/* The elements of the vectors that are summed. Both the CPU's code and the CUDA kernels include this. */
#pragma once

#include "backend/pattern.h"
#include "model/sum_kinds.h"

/* Uniform data steps through 0 to 10^6 by the golden ratio of that range. Each period holds every value once,
 * which gives the true sum without adding the vector up. */
#define UNIFORM_PERIOD 1000001U
#define UNIFORM_STEP 618035U
/* A power of two, so that every uniform float is exact. */
#define UNIFORM_REAL_SCALE 0x1p-20

/* 16-byte loads that each thread of the one-pass kernel has in flight. Four are no quicker on a long vector,
 * and slower on a short one. */
#define ONE_PASS_LOADS 2

PATTERN_FUNCTION uint32_t uniform_element(uint64_t index) {
    return (uint32_t)((index + 1) * UNIFORM_STEP % UNIFORM_PERIOD);
}

PATTERN_FUNCTION double real_element(Data data, uint64_t index) {
    return data == DATA_HARMONIC ? 1 / (double)(index + 1) : uniform_element(index) * UNIFORM_REAL_SCALE;
}

PATTERN_FUNCTION void write_element(void *vector, Element type, Data data, uint64_t index) {
    switch (type) {
    case ELEMENT_F32:
        ((float *)vector)[index] = (float)real_element(data, index);
        break;
    case ELEMENT_F64:
        ((double *)vector)[index] = real_element(data, index);
        break;
    case ELEMENT_I32:
        ((uint32_t *)vector)[index] = uniform_element(index);
        break;
    default:
        ((uint64_t *)vector)[index] = uniform_element(index);
    }
}
