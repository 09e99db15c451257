#include "bench/latency/chase.h"
#include "bench/latency/cpu_probes.h"
#include "bench/latency/working_set.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static uint64_t next_node(const Chase *chase, uint64_t node) {
    const uint8_t *const next = *(void **)(chase->memory + node * chase->stride);
    const uint64_t offset = (uint64_t)(next - chase->memory);
    assert_int_equal(offset % chase->stride, 0);
    assert_in_range(offset / chase->stride, 0, chase->nodes - 1);
    return offset / chase->stride;
}

TEST(the_chase_is_one_whole_cycle) {
    static const uint64_t strides[] = {CHASE_LINE_BYTES, CHASE_PAIR_BYTES, CHASE_SPARSE_BYTES};
    uint64_t seed = 7;
    for (uint64_t round = 1; round <= 300; round++) {
        const uint64_t nodes = round <= 130 ? round : 1 + random_below(&seed, 3000);
        const uint64_t stride = strides[round % COUNT_OF(strides)];
        uint8_t *const memory = malloc(nodes * stride);
        const Chase chase = chase_build(memory, nodes * stride, stride, seed);
        uint64_t length = 1;
        for (uint64_t node = next_node(&chase, 0); node != 0 && length <= nodes; length++) {
            node = next_node(&chase, node);
        }
        assert_int_equal(length, nodes);
        free(memory);
    }
}

TEST(linking_in_parts_and_in_any_order_gives_the_same_cycle) {
    enum { NODES = 1000, BYTES = NODES * CHASE_LINE_BYTES, PART = 7 };
    uint8_t *const memory = allocate(1, BYTES);
    uint8_t *const whole = allocate(1, BYTES);
    const Chase built = chase_build(memory, BYTES, CHASE_LINE_BYTES, 1);
    memcpy(whole, memory, BYTES);
    memset(memory, 0, BYTES);
    const Chase chase = chase_lay_out(memory, BYTES, CHASE_LINE_BYTES, 1);
    for (uint64_t end = NODES; end > 0; end -= MIN(end, PART)) {
        chase_link(&chase, end - MIN(end, PART), MIN(end, PART));
    }
    assert_ptr_equal(chase.at, built.at);
    assert_memory_equal(memory, whole, BYTES);
    free(whole);
    free(memory);
}

/* A prefetcher lives on a distance that recurs, or on one that stays within a page. */
TEST(no_distance_between_steps_is_common) {
    enum { MOST_NODES = 1 << 16, PAGE_NODES = 64 };
    uint8_t *const memory = allocate(MOST_NODES, CHASE_LINE_BYTES);
    for (uint64_t nodes = MOST_NODES * 3 / 4; nodes <= MOST_NODES; nodes += MOST_NODES / 4) {
        const Chase chase = chase_build(memory, nodes * CHASE_LINE_BYTES, CHASE_LINE_BYTES, nodes);
        uint32_t *const counts = allocate(nodes, sizeof *counts);
        uint64_t near = 0;
        for (uint64_t node = 0; node < nodes; node++) {
            const uint64_t next = next_node(&chase, node);
            const uint32_t count = ++counts[(next + nodes - node) % nodes];
            assert_in_range(count, 1, 20);
            near += next / PAGE_NODES == node / PAGE_NODES;
        }
        assert_in_range(near, 0, 2 * PAGE_NODES);
        free(counts);
    }
    free(memory);
}

TEST(a_chase_ends_where_it_should_unless_memory_is_wrong) {
    enum { NODES = 100 };
    uint8_t *const memory = allocate(NODES, CHASE_LINE_BYTES);
    Chase chase = chase_build(memory, NODES * CHASE_LINE_BYTES, CHASE_LINE_BYTES, 1);
    Error error = {0};
    chase_flush(&chase);
    for (uint64_t steps = 1; steps < 3 * NODES; steps += 7) {
        chase_time(&chase, steps);
        assert_true(chase_check(&chase, &error));
    }
    *chase_node(&chase, chase.steps + 2) = chase_node(&chase, chase.steps + 4);
    chase_time(&chase, 10);
    assert_false(chase_check(&chase, &error));
    assert_int_equal(error.cause, CAUSE_CORRUPT);
    free(memory);
}

/* Two cores count in one, and would wait for each other for ever if it started at one. */
TEST(a_new_working_set_is_zero) {
    static const uint8_t zeros[16 * KIB];
    Probe probe = {.topology = &(Topology){0}, .error = &(Error){0}};
    assert_true(working_set_create(&probe, sizeof zeros, PAGES_SMALL, NO_NODE));
    assert_memory_equal(probe.memory, zeros, sizeof zeros);
    probe_release(&probe);
}

TEST(sampling_settles_only_with_a_tail_of_samples_and_a_narrow_interval) {
    static double samples[4000];
    for (size_t count = 0; count <= COUNT_OF(samples); count++) {
        const Result result = {.samples = samples, .sample_count = count};
        assert_int_equal(result_is_settled(&result, 1, 0.005),
                         count == 1000 || count == 2000 || count == 4000);
        assert_int_equal(result_is_settled(&result, 2, 0.005),
                         count % 500 == 0 && count > 0 && 4000 % count == 0);
    }
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        samples[i] = 100 + (double)(i % 100);
    }
    /* The median of these is known to 2%. Four such passes halve that. */
    const Result scattered = {.samples = samples, .sample_count = 1000};
    assert_false(result_is_settled(&scattered, 1, 0.015));
    assert_true(result_is_settled(&scattered, 1, 0.03));
    assert_true(result_is_settled(&scattered, 4, 0.015));
}

TEST(a_plateau_is_flat_and_well_below_memory) {
    static const struct {
        double ns[5];
        Plateau wanted;
    } cases[] = {
        {{20, 27, 31, 32, 33}, {true, 3}},   /* the level below fades slowly */
        {{15, 16, 95, 99, 100}, {true, 1}},  /* little of the cache can be used */
        {{15, 20, 23, 99, 100}, {false, 2}}, /* the only flat part is memory */
        {{30, 90, 99, 99, 100}, {false, 0}}, {{90, 16, 17, 17, 100}, {true, 2}}, /* a disturbed first point */
        {{90, 95, 99, 99, 100}, {false, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Plateau found = plateau_find(cases[i].ns, COUNT_OF(cases[i].ns), 100);
        assert_int_equal(found.is_flat, cases[i].wanted.is_flat);
        assert_int_equal(found.point, cases[i].wanted.point);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_chase_is_one_whole_cycle),
        cmocka_unit_test(sampling_settles_only_with_a_tail_of_samples_and_a_narrow_interval),
        cmocka_unit_test(linking_in_parts_and_in_any_order_gives_the_same_cycle),
        cmocka_unit_test(no_distance_between_steps_is_common),
        cmocka_unit_test(a_chase_ends_where_it_should_unless_memory_is_wrong),
        cmocka_unit_test(a_new_working_set_is_zero),
        cmocka_unit_test(a_plateau_is_flat_and_well_below_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
