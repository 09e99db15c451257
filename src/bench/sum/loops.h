/* The CPU's sums on one core. */
#pragma once

#include "backend/simd.h"
#include "bench/sum/reference_sum.h"

typedef SumTotal (*SumLoop)(const void *vector, uint64_t elements);

/* One scalar accumulator: of the element's type for floats, as in the study, and of 64 bits for integers. */
SumLoop sum_sequential(Element type);
/* In the widest vectors that the CPU has. */
SumLoop sum_simd(Element type, Load load);
