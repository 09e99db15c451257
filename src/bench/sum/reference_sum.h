/* The true sum of a vector, from a formula, and checking measured sums against it. */
#pragma once

#include "bench/sum/vector.h"
#include "model/sum_result.h"

/* Floats are summed to a double, and integers to 64 bits. */
typedef union {
    double real;
    int64_t whole;
} SumTotal;

static inline SumTotal sum_total_add(Element type, SumTotal a, SumTotal b) {
    /* Unsigned, since a poisoned part must give a wrong sum and not an overflow. */
    return element_is_real(type) ? (SumTotal){.real = a.real + b.real}
                                 : (SumTotal){.whole = (int64_t)((uint64_t)a.whole + (uint64_t)b.whole)};
}

SumTotal reference_sum(Vector vector);

typedef struct {
    SumParams params;
    SumTotal reference;
    double bound; /* on the relative error */
    uint64_t count;
    SumTotal first, worst;
} SumCheck;

SumCheck sum_check_begin(const SumParams *params);
/* Fails with CAUSE_CORRUPT outside the bound, or where a method that must repeat bit for bit does not. */
bool sum_check_add(SumCheck *check, SumTotal sum, Error *error);
/* Stores the worst sum, the true sum, the error and its bound in the result. */
void sum_check_report(const SumCheck *check, SumResult *result);
