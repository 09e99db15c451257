#include "bench/sum/reference_sum.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* From here on, the series below is right to the last bit of a long double. */
#define EXPANSION_MIN_TERMS 10000
#define EULER_GAMMA 0.577215664901532860606512L
/* A float is added to at most 15 others before its sum is widened or compensated: 16 roundings of 2^-24. */
#define F32_BOUND 1e-6
/* Doubles are added plainly, in chains of up to a million, whose roundings mostly cancel. */
#define F64_BOUND 1e-11

static double harmonic_number(uint64_t terms) {
    if (terms >= EXPANSION_MIN_TERMS) {
        const long double n = (long double)terms;
        return (double)(logl(n) + EULER_GAMMA + 1 / (2 * n) - 1 / (12 * n * n) + 1 / (120 * n * n * n * n));
    }
    long double sum = 0;
    for (; terms > 0; terms--) {
        sum += 1 / (long double)terms;
    }
    return (double)sum;
}

Total true_sum(Vector vector) {
    if (vector.data == DATA_HARMONIC) {
        return (Total){.real = harmonic_number(vector.elements)};
    }
    uint64_t sum = vector.elements / UNIFORM_PERIOD * ((uint64_t)UNIFORM_PERIOD * (UNIFORM_PERIOD - 1) / 2);
    for (uint64_t i = 0; i < vector.elements % UNIFORM_PERIOD; i++) {
        sum += uniform_element(i);
    }
    return element_is_real(vector.type) ? (Total){.real = (double)sum * UNIFORM_REAL_SCALE}
                                        : (Total){.whole = (int64_t)sum};
}

static double bound_of(const SumParams *order) {
    const bool is_single = order->vector.type == ELEMENT_F32;
    if (!element_is_real(order->vector.type)) {
        return 0;
    }
    const double bound = is_single ? F32_BOUND : F64_BOUND;
    /* One accumulator can lose half a unit in the last place to every element, and at worst all of the sum.
     */
    const double plain = (double)order->vector.elements * (is_single ? FLT_EPSILON : DBL_EPSILON) / 2;
    return order->method == SUM_SEQUENTIAL ? CLAMP(plain, bound, 1) : bound;
}

Audit audit_begin(const SumParams *order) {
    return (Audit){.order = *order, .truth = true_sum(order->vector), .bound = bound_of(order)};
}

static double error_of(const Audit *audit, Total sum) {
    if (sum.whole == audit->truth.whole) {
        return 0;
    }
    return element_is_real(audit->order.vector.type)
               ? fabs(sum.real - audit->truth.real) / MAX(audit->truth.real, DBL_MIN)
               : INFINITY;
}

static Label describe(const Audit *audit, Total sum) {
    return element_is_real(audit->order.vector.type) ? label("%.17g", sum.real)
                                                     : label("%" PRId64, sum.whole);
}

bool audit_check(Audit *audit, Total sum, Error *error) {
    if (audit->count++ == 0) {
        audit->first = audit->worst = sum;
    }
    if (!(error_of(audit, sum) <= audit->bound)) {
        return FAIL(error, CAUSE_CORRUPT, "the sum is %s, and the truth %s", describe(audit, sum).text,
                    describe(audit, audit->truth).text);
    }
    if (error_of(audit, sum) > error_of(audit, audit->worst)) {
        audit->worst = sum;
    }
    /* Atomic additions land in any order. */
    return audit->order.method == SUM_ATOMIC || sum.whole == audit->first.whole ||
           FAIL(error, CAUSE_CORRUPT, "the same sum came out as %s and then as %s",
                describe(audit, audit->first).text, describe(audit, sum).text);
}

static void put_total(json_t *facts, const char *key, const Audit *audit, Total sum) {
    json_object_set_new(facts, key,
                        element_is_real(audit->order.vector.type) ? json_real(sum.real)
                                                                  : json_integer(sum.whole));
}

void audit_report(const Audit *audit, json_t *facts) {
    put_total(facts, "sum", audit, audit->worst);
    put_total(facts, "true_sum", audit, audit->truth);
    json_put_real(facts, "relative_error", error_of(audit, audit->worst));
    json_put_real(facts, "error_bound", audit->bound);
    json_put_flag(facts, "verified", true);
}
