/* The true sum of a vector, found without adding it up, and how far from it a method may be. */
#pragma once

#include "bench/sum/vector.h"
#include "model/sum_params.h"
#include "util/error.h"
#include "util/json.h"

/* Floats are summed to a double, and integers to 64 bits. */
typedef union {
    double real;
    int64_t whole;
} Total;

static inline Total total_add(Element type, Total a, Total b) {
    /* Unsigned, since a poisoned part must give a wrong sum and not an overflow. */
    return element_is_real(type) ? (Total){.real = a.real + b.real}
                                 : (Total){.whole = (int64_t)((uint64_t)a.whole + (uint64_t)b.whole)};
}

Total true_sum(Vector vector);

typedef struct {
    SumParams order;
    Total truth;
    double bound; /* on the relative error */
    uint64_t count;
    Total first, worst;
} Audit;

Audit audit_begin(const SumParams *order);
/* Fails with CAUSE_CORRUPT outside the bound, or where a method that must repeat bit for bit does not. */
bool audit_check(Audit *audit, Total sum, Error *error);
/* Adds the worst sum, the truth, the error and its bound. */
void audit_report(const Audit *audit, json_t *facts);
