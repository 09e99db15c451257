/* The CPU's sums, the true sums, and the check that holds one against the other. */
#include "bench/sum/loops.h"
#include "unit.h"

#include <stdlib.h>

static void *write_vector(Vector vector) {
    void *const memory = allocate(vector.elements, element_bytes(vector.type));
    for (uint64_t i = 0; i < vector.elements; i++) {
        write_element(memory, vector.type, vector.data, i);
    }
    return memory;
}

static bool passes(SumMethod method, Vector vector, SumTotal sum) {
    SumCheck check = sum_check_begin(&(SumParams){.method = method, .vector = vector});
    return sum_check_add(&check, sum, &(Error){0});
}

TEST(uniform_sums_are_exact_at_any_length) {
    uint64_t seed = 8;
    for (uint32_t trial = 0; trial < 600; trial++) {
        const Element type = (Element[]){ELEMENT_F64, ELEMENT_I32, ELEMENT_I64}[trial % 3];
        const Vector vector = {type, DATA_UNIFORM,
                               trial < 3     ? 2 * UNIFORM_PERIOD + 7
                               : trial < 300 ? trial / 3 - 1
                                             : random_below(&seed, 20000)};
        void *const memory = write_vector(vector);
        assert_int_equal(sum_simd(type, (Load)random_below(&seed, LOAD_COUNT))(memory, vector.elements).whole,
                         reference_sum(vector).whole);
        assert_int_equal(sum_sequential(type)(memory, vector.elements).whole, reference_sum(vector).whole);
        free(memory);
    }
}

TEST(float_sums_stay_within_their_bound) {
    uint64_t seed = 9;
    for (uint32_t trial = 0; trial < 400; trial++) {
        const Vector vector = {ELEMENT_F32, trial % 2, trial < 200 ? trial / 2 : random_below(&seed, 50000)};
        void *const memory = write_vector(vector);
        assert_true(
            passes(SUM_SIMD, vector,
                   sum_simd(vector.type, (Load)random_below(&seed, LOAD_COUNT))(memory, vector.elements)));
        free(memory);
    }
}

TEST(integers_are_widened_before_they_are_added) {
    int32_t extremes[1000];
    for (size_t i = 0; i < COUNT_OF(extremes); i++) {
        extremes[i] = INT32_MIN;
    }
    assert_true(sum_simd(ELEMENT_I32, simd_quickest_load())(extremes, COUNT_OF(extremes)).whole ==
                1000 * (int64_t)INT32_MIN);
    assert_true(sum_sequential(ELEMENT_I32)(extremes, COUNT_OF(extremes)).whole == 1000 * (int64_t)INT32_MIN);
}

TEST(the_harmonic_series_agrees_with_its_terms_and_with_known_values) {
    const double before = reference_sum((Vector){ELEMENT_F64, DATA_HARMONIC, 9999}).real;
    assert_true(fabs(reference_sum((Vector){ELEMENT_F64, DATA_HARMONIC, 10000}).real - before - 1e-4) <
                1e-14);
    assert_close(reference_sum((Vector){ELEMENT_F64, DATA_HARMONIC, 1000000000}).real, 21.300481502347944);
}

TEST(a_length_past_32_bits_has_its_own_elements_and_sum) {
    const Vector vector = {ELEMENT_I32, DATA_UNIFORM, (UINT64_C(1) << 32) + 1};
    const Vector shorter = {ELEMENT_I32, DATA_UNIFORM, vector.elements - 1};
    assert_int_equal(reference_sum(vector).whole - reference_sum(shorter).whole,
                     uniform_element(shorter.elements));
    assert_int_not_equal(uniform_element(shorter.elements), uniform_element(0));
}

TEST(the_check_refuses_a_sum_that_is_off_or_that_changes) {
    const Vector floats = {ELEMENT_F32, DATA_HARMONIC, 100000000};
    const Vector integers = {ELEMENT_I64, DATA_UNIFORM, ELEMENTS_MAX};
    const double reference = reference_sum(floats).real;
    assert_true(passes(SUM_ONE_PASS, floats, (SumTotal){.real = reference * (1 + 0.9e-6)}));
    assert_false(passes(SUM_ONE_PASS, floats, (SumTotal){.real = reference * (1 + 1.1e-6)}));
    assert_false(passes(SUM_SEQUENTIAL, floats, (SumTotal){.real = NAN}));
    assert_true(passes(SUM_SEQUENTIAL, floats, (SumTotal){.real = 15.403683}));
    assert_false(passes(SUM_SIMD, integers, (SumTotal){.whole = reference_sum(integers).whole + 1}));
    for (SumMethod method = SUM_ONE_PASS_UPLOAD; method <= SUM_ATOMIC; method++) {
        SumCheck check = sum_check_begin(&(SumParams){.method = method, .vector = floats});
        assert_true(sum_check_add(&check, (SumTotal){.real = reference}, &(Error){0}));
        assert_int_equal(sum_check_add(&check, (SumTotal){.real = nextafter(reference, 0)}, &(Error){0}),
                         method == SUM_ATOMIC);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uniform_sums_are_exact_at_any_length),
        cmocka_unit_test(float_sums_stay_within_their_bound),
        cmocka_unit_test(integers_are_widened_before_they_are_added),
        cmocka_unit_test(the_harmonic_series_agrees_with_its_terms_and_with_known_values),
        cmocka_unit_test(a_length_past_32_bits_has_its_own_elements_and_sum),
        cmocka_unit_test(the_check_refuses_a_sum_that_is_off_or_that_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
