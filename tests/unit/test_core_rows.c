#include "bench/latency/chains.h"
#include "bench/latency/cpu_probes.h"
#include "bench/latency/idle.h"
#include "bench/latency/random.h"
#include "bench/latency/rows.h"
#include "unit.h"

#include <string.h>

TEST(twice_the_laps_take_twice_the_steps_of_each_chain) {
    const CpuChain chains[] = {chain_integer_add, chain_fp_add, chain_fp_multiply, chain_fp_fma};
    for (size_t i = 0; i < COUNT_OF(chains) - !chain_has_fma(); i++) {
        for (uint64_t laps = 1; laps <= 65536; laps *= 2) {
            assert_int_equal(chains[i](laps), laps * CHAIN_LAP_STEPS);
        }
    }
}

TEST(every_bit_decides_one_branch_and_half_of_the_random_ones_are_taken) {
    assert_int_equal(chain_branches((uint64_t[]){0, UINT64_MAX, 1, UINT64_C(1) << 63}, 4), 66);
    uint64_t words[1000];
    uint64_t seed = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        words[i] = random_next(&seed);
    }
    assert_in_range(chain_branches(words, COUNT_OF(words)), 31500, 32500);
}

typedef struct {
    size_t from, to;
    double ns;
} SlowBlocks;

/* Blocks take 100 ns, but for the two slow ranges. */
static double warm_up_with(SlowBlocks first, SlowBlocks second) {
    double blocks[1000];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = i >= first.from && i < first.to     ? first.ns
                    : i >= second.from && i < second.to ? second.ns
                                                        : 100;
    }
    return warm_up_ns(blocks, COUNT_OF(blocks));
}

TEST(a_warm_up_lasts_through_the_throttling_and_a_halt_soon_after) {
    assert_close(warm_up_with((SlowBlocks){0, 20, 400}, (SlowBlocks){0}), 8000);
    assert_close(warm_up_with((SlowBlocks){0, 20, 400}, (SlowBlocks){25, 26, 11000}), 8000 + 500 + 11000);
}

TEST(a_cold_start_an_interrupt_or_a_busy_sibling_is_no_warm_up) {
    assert_close(warm_up_with((SlowBlocks){0, 1, 600}, (SlowBlocks){0}), 0);
    assert_close(warm_up_with((SlowBlocks){100, 101, 30000}, (SlowBlocks){900, 901, 30000}), 0);
    assert_close(warm_up_with((SlowBlocks){0, 300, 200}, (SlowBlocks){0}), 0);
}

static int32_t used(double light, double middle, double deep) {
    return idle_state_used(&(IdleStates){.count = 3}, &(IdleUsage){{10, 20, 30}},
                           &(IdleUsage){{light, middle, deep}});
}

TEST(a_wake_belongs_to_a_state_only_if_no_other_was_used) {
    assert_int_equal(used(11, 20, 30), 0);
    assert_int_equal(used(10, 20, 33), 2);
    assert_int_equal(used(10, 20, 30), NO_IDLE_STATE);
    assert_int_equal(used(11, 20, 31), NO_IDLE_STATE);
    assert_int_equal(used(10, 0, 30), NO_IDLE_STATE);
    assert_int_equal(used(10, NAN, 30), NO_IDLE_STATE);
    assert_int_equal(used(NAN, 21, 30), NO_IDLE_STATE);
}

#if defined(__x86_64__)
/* What __builtin_cpu_supports reads, in libgcc and in compiler-rt. */
extern struct { unsigned vendor, type, subtype, features; } cpu_model __asm__("__cpu_model");

TEST(a_cpu_without_fma_skips_the_rows_that_use_it) {
    const unsigned features = cpu_model.features;
    cpu_model.features = 0;
    size_t skipped = 0;
    FOR_EACH_ROW(row) {
        if (strcmp(row->name, "fp-fma") == 0 || strcmp(row->name, "avx-warm-up") == 0) {
            Error error;
            assert_false(row->measure(&(Probe){.params = row->params, .error = &error}));
            assert_int_equal(error.cause, CAUSE_UNSUPPORTED);
            assert_non_null(strstr(error.text, "FMA"));
            skipped++;
        }
    }
    assert_int_equal(skipped, 2);
    cpu_model.features = features;
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twice_the_laps_take_twice_the_steps_of_each_chain),
        cmocka_unit_test(every_bit_decides_one_branch_and_half_of_the_random_ones_are_taken),
        cmocka_unit_test(a_warm_up_lasts_through_the_throttling_and_a_halt_soon_after),
        cmocka_unit_test(a_cold_start_an_interrupt_or_a_busy_sibling_is_no_warm_up),
        cmocka_unit_test(a_wake_belongs_to_a_state_only_if_no_other_was_used),
#if defined(__x86_64__)
        cmocka_unit_test(a_cpu_without_fma_skips_the_rows_that_use_it),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
