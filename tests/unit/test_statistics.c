#include "unit.h"
#include "util/statistics.h"

#define MOST_SAMPLES 5000

/* Of the numbers from 1 to `count` in a shuffled order, so that each figure is its own rank. */
static Summary summarise_ranks(size_t count) {
    static double samples[MOST_SAMPLES];
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t other = random_below(&seed, i + 1);
        samples[i] = samples[other];
        samples[other] = (double)i + 1;
    }
    return summarise(samples, count);
}

TEST(the_median_is_the_middle) {
    assert_true(isnan(summarise(NULL, 0).median));
    assert_close(summarise_ranks(1).median, 1);
    assert_close(summarise_ranks(4).median, 2.5);
    assert_close(summarise_ranks(7).median, 4);
}

TEST(a_wild_sample_moves_nothing_and_the_order_is_kept) {
    double samples[] = {50, 50, 1e9, 50, 50, 50, 50, 0.001, 50};
    const Summary summary = summarise(samples, COUNT_OF(samples));
    assert_close(summary.median, 50);
    assert_close(summary_spread(&summary), 0);
    assert_close(samples[2], 1e9);
}

TEST(five_samples_have_no_interval) {
    assert_true(isnan(summarise_ranks(5).low) && isnan(summarise_ranks(5).high));
}

TEST(the_interval_has_the_ranks_of_the_sign_test) {
    /* At 5000 the first binomial terms are too small for a double. */
    static const size_t ranks[][2] = {{6, 1},  {8, 1},    {9, 2},      {12, 3},
                                      {20, 6}, {100, 40}, {1000, 469}, {5000, 2431}};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        const Summary summary = summarise_ranks(ranks[i][0]);
        assert_close(summary.low, (double)ranks[i][1]);
        assert_close(summary.high, (double)(ranks[i][0] + 1 - ranks[i][1]));
    }
}

TEST(percentiles_leave_their_share_beyond_them) {
    const Summary summary = summarise_ranks(100);
    assert_close(summary.p5, 6);
    assert_close(summary.p95, 95);
    assert_close(summary.p99, 99);
    assert_close(summarise_ranks(6).p95, 6);
}

TEST(the_spread_is_half_the_interval) {
    assert_close(summary_spread(&(Summary){.median = 100, .low = 97, .high = 101}), 0.02);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_median_is_the_middle),
        cmocka_unit_test(a_wild_sample_moves_nothing_and_the_order_is_kept),
        cmocka_unit_test(five_samples_have_no_interval),
        cmocka_unit_test(the_interval_has_the_ranks_of_the_sign_test),
        cmocka_unit_test(percentiles_leave_their_share_beyond_them),
        cmocka_unit_test(the_spread_is_half_the_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
