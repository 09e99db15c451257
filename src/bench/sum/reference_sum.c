#include "bench/sum/reference_sum.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* With this many terms or more, the asymptotic expansion is right to the last bit of a long double. */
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

SumTotal reference_sum(Vector vector) {
    if (vector.data == DATA_HARMONIC) {
        return (SumTotal){.real = harmonic_number(vector.elements)};
    }
    uint64_t sum = vector.elements / UNIFORM_PERIOD * ((uint64_t)UNIFORM_PERIOD * (UNIFORM_PERIOD - 1) / 2);
    for (uint64_t i = 0; i < vector.elements % UNIFORM_PERIOD; i++) {
        sum += uniform_element(i);
    }
    return element_is_real(vector.type) ? (SumTotal){.real = (double)sum * UNIFORM_REAL_SCALE}
                                        : (SumTotal){.whole = (int64_t)sum};
}

static double bound_of(const SumParams *params) {
    const bool is_single = params->vector.type == ELEMENT_F32;
    if (!element_is_real(params->vector.type)) {
        return 0;
    }
    const double bound = is_single ? F32_BOUND : F64_BOUND;
    /* One accumulator can lose half a unit in the last place at every element, and at worst everything. */
    const double plain = (double)params->vector.elements * (is_single ? FLT_EPSILON : DBL_EPSILON) / 2;
    return params->method == SUM_SEQUENTIAL ? CLAMP(plain, bound, 1) : bound;
}

SumCheck sum_check_begin(const SumParams *params) {
    return (SumCheck){
        .params = *params, .reference = reference_sum(params->vector), .bound = bound_of(params)};
}

static double error_of(const SumCheck *check, SumTotal sum) {
    if (sum.whole == check->reference.whole) {
        return 0;
    }
    return element_is_real(check->params.vector.type)
               ? fabs(sum.real - check->reference.real) / MAX(check->reference.real, DBL_MIN)
               : INFINITY;
}

static Label describe(const SumCheck *check, SumTotal sum) {
    return element_is_real(check->params.vector.type) ? label("%.17g", sum.real)
                                                      : label("%" PRId64, sum.whole);
}

bool sum_check_add(SumCheck *check, SumTotal sum, Error *error) {
    if (check->count++ == 0) {
        check->first = check->worst = sum;
    }
    if (!(error_of(check, sum) <= check->bound)) {
        return FAIL(error, CAUSE_CORRUPT, "the sum is %s, and the truth %s", describe(check, sum).text,
                    describe(check, check->reference).text);
    }
    if (error_of(check, sum) > error_of(check, check->worst)) {
        check->worst = sum;
    }
    /* Atomic additions land in any order. */
    return check->params.method == SUM_ATOMIC || sum.whole == check->first.whole ||
           FAIL(error, CAUSE_CORRUPT, "the same sum came out as %s and then as %s",
                describe(check, check->first).text, describe(check, sum).text);
}

static json_t *total_to_json(const SumCheck *check, SumTotal sum) {
    return element_is_real(check->params.vector.type) ? json_real(sum.real) : json_integer(sum.whole);
}

void sum_check_report(const SumCheck *check, SumResult *result) {
    result->sum = total_to_json(check, check->worst);
    result->true_sum = total_to_json(check, check->reference);
    result->relative_error = error_of(check, check->worst);
    result->error_bound = check->bound;
    result->verified = true;
}
