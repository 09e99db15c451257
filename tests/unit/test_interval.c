/* Rates of flows that ran together. Every flow here moves 1 GB from one mark to the next. */
#include "bench/transfer/interval.h"
#include "unit.h"

typedef struct {
    bool valid;
    double rates[2], total, seconds;
} Outcome;

static Outcome rates_of(Timing first, Timing second) {
    const Transfer transfer = {.layout = {500000000, 1}, .copies = 8, .marks = 4};
    Outcome outcome = {0};
    outcome.valid = interval_rates((Transfer[]){transfer, transfer}, (Timing[]){first, second}, 2,
                                   outcome.rates, &outcome.total, &outcome.seconds);
    return outcome;
}

#define MARKS(...) ((Timing){.marks = {__VA_ARGS__}})

TEST(marks_divide_the_copies) {
    assert_int_equal(interval_marks(1, 8), 1);
    assert_int_equal(interval_marks(2, 8), MARK_MAX);
    for (uint32_t copies = 1; copies < 70; copies++) {
        assert_int_equal(copies % interval_marks(2, copies), 0);
    }
}

TEST(flows_that_overlap_throughout_add_up) {
    const Outcome outcome = rates_of(MARKS(0.1, 0.2, 0.3, 0.4), MARKS(0.1, 0.2, 0.3, 0.4));
    assert_true(outcome.valid);
    assert_close(outcome.rates[0], 10);
    assert_close(outcome.total, 20);
}

TEST(the_spurt_after_the_first_flow_ends_does_not_count) {
    const Outcome outcome = rates_of(MARKS(0.1, 0.2, 0.3, 0.4), MARKS(0.2, 0.4, 0.45, 0.5));
    assert_close(outcome.rates[0], 10);
    assert_close(outcome.rates[1], 5);
    assert_close(outcome.total, 15);
    assert_close(outcome.seconds, 0.5);
}

TEST(flows_that_took_turns_do_not_add_up) {
    assert_close(rates_of(MARKS(0.1, 0.2, 0.3, 0.4), MARKS(0.5, 0.6, 0.7, 0.8)).total, 10);
}

TEST(a_clock_that_stood_still_gives_no_rate) {
    assert_false(rates_of(MARKS(0.1, 0.2, 0.3, 0.4), MARKS(0, 0, 0, 0)).valid);
    assert_false(rates_of(MARKS(NAN, NAN, NAN, NAN), MARKS(0.1, 0.2, 0.3, 0.4)).valid);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_divide_the_copies),
        cmocka_unit_test(flows_that_overlap_throughout_add_up),
        cmocka_unit_test(the_spurt_after_the_first_flow_ends_does_not_count),
        cmocka_unit_test(flows_that_took_turns_do_not_add_up),
        cmocka_unit_test(a_clock_that_stood_still_gives_no_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
