/* The stopping rule, driven by made-up times and spreads. */
#include "unit.h"
#include "util/stop_rule.h"

#define RUNAWAY_ROUNDS 100000

/* Every sample takes `seconds`; every round multiplies the spread by `narrowing`. */
static SamplingState sample_until_met(StopRule rule, double seconds, double spread, double narrowing) {
    SamplingState sampling = {0};
    double progress = 0;
    do {
        while (!stop_rule_round_is_over(&rule, &sampling)) {
            assert_true(stop_rule_progress(&rule, &sampling) >= progress);
            progress = stop_rule_progress(&rule, &sampling);
            assert_true(progress <= 1);
            sampling_add_sample(&sampling, seconds);
        }
        sampling_end_round(&sampling, sampling.samples < 6 ? NAN : spread);
        spread *= narrowing;
        assert_true(sampling.rounds < RUNAWAY_ROUNDS);
    } while (!stop_rule_is_met(&rule, &sampling));
    return sampling;
}

static uint32_t warm_ups_at(double gain, double seconds) {
    SamplingState sampling = {0};
    while (!sampling.warm && sampling.warm_ups < RUNAWAY_ROUNDS) {
        sampling_add_warm_up(&sampling, pow(gain, sampling.warm_ups), seconds, false);
    }
    assert_int_equal(sampling.samples, 0);
    return sampling.warm_ups;
}

TEST(a_steady_path_stops_at_its_first_interval_in_several_rounds) {
    const SamplingState sampling = sample_until_met((StopRule){0}, 1e-4, 0.004, 1);
    assert_int_equal(sampling.samples, 6);
    assert_true(sampling.rounds >= 3);
}

TEST(a_narrowing_interval_is_followed_to_half_a_percent) {
    const SamplingState sampling = sample_until_met((StopRule){0}, 1e-5, 0.05, 0.9);
    assert_true(sampling.spreads[0] <= 0.005);
    assert_true(sampling.spreads[1] > 0.005);
}

TEST(an_interval_that_stays_wide_is_given_up_on) {
    assert_in_range(sample_until_met((StopRule){0}, 1e-6, 0.05, 1).samples, 7, 40);
}

TEST(time_caps_an_interval_that_is_still_narrowing) {
    const SamplingState sampling = sample_until_met((StopRule){0}, 0.005, 0.5, 0.9);
    assert_true(sampling.spreads[0] > 0.005);
    assert_in_range(sampling.samples, 6, 19);
    assert_in_range(sample_until_met((StopRule){.spread = 0.03}, 0.005, 0.5, 0.9).samples,
                    sampling.samples + 1, 19);
}

TEST(slow_paths_get_fewer_samples_but_never_under_three) {
    assert_int_equal(sample_until_met((StopRule){0}, 0.1, 0.5, 1).samples, 6);
    assert_int_equal(sample_until_met((StopRule){.in_sweep = true}, 0.1, 0.5, 1).samples, 3);
    assert_int_equal(sample_until_met((StopRule){0}, 60, 0.5, 1).samples, 3);
}

TEST(a_duration_or_a_count_overrides_steadiness) {
    const SamplingState timed = sample_until_met((StopRule){.duration = 1}, 1.0 / 64, 0, 1);
    assert_int_equal(timed.samples, 64);
    assert_true(timed.rounds > 1);
    assert_int_equal(sample_until_met((StopRule){.duration = 1e-6}, 1, 0, 1).samples, 1);
    assert_int_equal(sample_until_met((StopRule){.samples = 33}, 1, 0, 1).samples, 33);
}

TEST(warm_up_lasts_while_the_rate_climbs_but_not_for_ever) {
    assert_int_equal(warm_ups_at(1, 1e-4), 2);
    assert_in_range(warm_ups_at(1.5, 1e-4), 3, 20);
    assert_int_equal(warm_ups_at(1.5, 1), 1);
    SamplingState reshaped = {0};
    sampling_add_warm_up(&reshaped, 1, 1, true);
    assert_false(reshaped.warm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_path_stops_at_its_first_interval_in_several_rounds),
        cmocka_unit_test(a_narrowing_interval_is_followed_to_half_a_percent),
        cmocka_unit_test(an_interval_that_stays_wide_is_given_up_on),
        cmocka_unit_test(time_caps_an_interval_that_is_still_narrowing),
        cmocka_unit_test(slow_paths_get_fewer_samples_but_never_under_three),
        cmocka_unit_test(a_duration_or_a_count_overrides_steadiness),
        cmocka_unit_test(warm_up_lasts_while_the_rate_climbs_but_not_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
