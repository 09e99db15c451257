/* The pass kernel and shader find what a second kernel damages. On a machine with an NVIDIA GPU,
 * BUSMETER_TEST_API=cuda runs the same on it. */
#include "backend/cuda/cuda.h"
#include "bench/burn/rate_history.h"
#include "bench/common/claimed_memory.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>

static HostContext host;
static Driver *driver;
static WorkerContext worker;
static Api api = API_VULKAN;
static ClaimedMemory memory;
static PassResults results;
static Error error;
static const MemoryPattern plain = {7, UINT32_MAX, 0};
static const MemoryPattern inverted = {7, UINT32_MAX, PATTERN_POISON};

static void ignore_step(Step step) {
    (void)step;
}

/* Three parts, of which the last is no whole number of a kernel's tiles. */
static int start(void **state) {
    (void)state;
    const char *const name = getenv("BUSMETER_TEST_API");
    api = name != NULL ? (Api)source_named(name) : api;
    DeviceList list;
    record_init(&device_list_fields, &list);
    host_start(&host);
    driver = backends[api]->start(&host, &list, &error);
    record_free(&device_list_fields, &list);
    worker = (WorkerContext){.driver = driver, .announce = ignore_step};
    memory.free_bytes = 2 * MIB + 12 * KIB;
    const bool ok =
        driver != NULL && backends[api]->open(driver, 0, &error) &&
        memory_claim(&worker, 0, (MemoryClaim){1, UINT64_MAX, MIB, 4 * KIB, INFINITY}, &memory, &error);
    if (!ok) {
        print_error("no device to test on: %s\n", error.text);
    }
    return !ok;
}

static int stop(void **state) {
    (void)state;
    if (driver != NULL) {
        memory_release(&worker, &memory);
        backends[api]->stop(driver);
    }
    host_stop(&host);
    return 0;
}

static MemoryFaults run(const MemoryPass *passes, bool calculates) {
    assert_true(backends[api]->begin_passes(driver, 0, passes, memory.part_count, calculates, &error));
    assert_true(backends[api]->end_passes(driver, 0, memory.part_count, &results, &error));
    MemoryFaults faults = {0};
    for (uint32_t i = 0; i < memory.part_count; i++) {
        assert_true(faults_add(&faults, &memory.parts[i], &results.found.tallies[i], &error));
    }
    return faults;
}

static MemoryFaults sweep(const MemoryPattern *expected, const MemoryPattern *next, bool backwards) {
    MemoryPass passes[3];
    for (uint32_t i = 0; i < COUNT_OF(passes); i++) {
        passes[i] = pass_over(&memory.parts[i], expected, next);
        passes[i].arguments.backwards = backwards;
    }
    return run(passes, false);
}

/* The fill kernel starts at a block, so it damages the words up to that one, and then mends the earlier ones.
 */
static void damage(uint64_t offset, uint32_t bits) {
    const MemoryPart *const part = &memory.parts[offset / MIB];
    const Region region = region_at(part->region, offset % MIB / 16 * 16);
    const uint64_t start = offset / 16 * 16;
    assert_true(
        backends[api]->fill(driver, region, offset - start + 4, (Pattern){plain.seed, bits, start}, &error));
    assert_true(offset == start ||
                backends[api]->fill(driver, region, offset - start, (Pattern){plain.seed, 0, start}, &error));
}

TEST(a_pass_writes_what_the_other_kernels_check) {
    assert_int_equal(memory.part_count, 3);
    sweep(NULL, &inverted, false);
    assert_int_equal(sweep(&inverted, &plain, true).words, 0);
    FOR_EACH(part, memory.parts, memory.part_count) {
        VerifyResult result;
        assert_true(backends[api]->check(driver, part->region, (Layout){part->bytes, 1},
                                         (Pattern){plain.seed, 0, part->offset}, &result, &error));
        assert_int_equal(result.bad_words, 0);
    }
}

TEST(one_wrong_word_is_found_at_its_offset) {
    static const uint64_t offsets[] = {0, 12, 4100, MIB - 4, MIB + 40008, 2 * MIB + 12 * KIB - 4};
    for (uint32_t i = 0; i < COUNT_OF(offsets); i++) {
        sweep(NULL, &plain, false);
        damage(offsets[i], 0x01010101U << i);
        MemoryFaults faults = sweep(&plain, &inverted, i % 2 == 1);
        assert_int_equal(faults.words, 1);
        assert_int_equal(faults.bits, 0x01010101U << i);
        assert_int_equal(faults.offset_count, 1);
        assert_int_equal(faults.offsets[0], offsets[i]);
        assert_int_equal(sweep(&inverted, NULL, false).words, 0);
        record_free(&memory_fault_fields, &faults);
    }
}

TEST(words_that_are_all_alike_are_checked_too) {
    sweep(NULL, &(MemoryPattern){.flip = 0x10}, false);
    assert_int_equal(sweep(&(MemoryPattern){.seed = 99, .flip = 0x10}, NULL, false).words, 0);
    MemoryFaults faults = sweep(&(MemoryPattern){.flip = 0x11}, NULL, false);
    assert_int_equal(faults.words, memory.bytes / 4);
    assert_int_equal(faults.bits, 1);
    assert_int_equal(faults.offsets[5], memory.bytes - 4);
    record_free(&memory_fault_fields, &faults);
}

/* The last pass does one round more, which stands for a unit that errs. */
static void compare_arithmetic(void) {
    MemoryPass passes[3];
    for (uint32_t i = 0; i < COUNT_OF(passes); i++) {
        passes[i] = pass_over(&memory.parts[i], NULL, &plain);
        passes[i].arguments.rounds = 20 + (i == 2);
    }
    run(passes, true);
    assert_int_equal(results.found.tallies[0].miscalculations + results.found.tallies[1].miscalculations, 0);
    assert_true(results.found.tallies[2].miscalculations >=
                memory.parts[2].bytes / (PATTERN_BLOCK_BYTES * PASS_LOADS));
    assert_int_not_equal(results.found.answers[0], results.found.answers[1]);
}

TEST(arithmetic_agrees_with_itself_and_with_nothing_else) {
    compare_arithmetic();
    /* A GPU runs the kernels for older ones too. */
    static const uint32_t architectures[] = {75, 70, 50};
    CudaGpu *const gpu = api == API_CUDA ? ((Cuda *)driver)->gpus : NULL;
    FOR_EACH(architecture, architectures, gpu != NULL ? COUNT_OF(architectures) : 0) {
        gpu->architecture = MIN(gpu->architecture, *architecture);
        gpu->passes.calculating = NULL;
        compare_arithmetic();
    }
}

TEST(a_day_of_rates_stays_bounded_and_shows_a_late_fall) {
    static RateHistory history;
    const uint32_t steps = 24 * 3600 * 5;
    for (uint32_t i = 0; i < steps; i++) {
        history_add(&history, i < steps / 20 ? 120 : i < steps / 10 * 9 ? 100 : 70);
    }
    assert_in_range(history.count, HISTORY_POINTS_MAX / 2, HISTORY_POINTS_MAX);
    assert_close(history_trend(&history).settled, 100);
    assert_close(history_trend(&history).final, 70);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_writes_what_the_other_kernels_check),
        cmocka_unit_test(one_wrong_word_is_found_at_its_offset),
        cmocka_unit_test(words_that_are_all_alike_are_checked_too),
        cmocka_unit_test(arithmetic_agrees_with_itself_and_with_nothing_else),
        cmocka_unit_test(a_day_of_rates_stays_bounded_and_shows_a_late_fall),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
