/* The fill and check shaders against the pattern's plain definition, on a buffer that the CPU can damage. */
#include "backend/backend.h"
#include "unit.h"

#define BYTES (64 * KIB + 7)
#define SEED 0x600DF00DU

static HostContext host;
static Driver *driver;
static Region region;
static Error error;

static int start(void **state) {
    (void)state;
    DeviceList list;
    record_init(&device_list_fields, &list);
    host_start(&host);
    driver = backends[API_VULKAN]->start(&host, &list, &error);
    record_free(&device_list_fields, &list);
    if (driver != NULL && backends[API_VULKAN]->open(driver, 0, &error)) {
        region.buffer = backends[API_VULKAN]->allocate(
            driver, (Place){0, true, MEMORY_PINNED, .node = NO_NODE}, BYTES + 1, &error);
    }
    if (region.buffer == NULL) {
        print_error("no Vulkan device to test on: %s\n", error.text);
    }
    return region.buffer == NULL;
}

static int stop(void **state) {
    (void)state;
    if (region.buffer != NULL) {
        backends[API_VULKAN]->release(driver, region.buffer);
        backends[API_VULKAN]->stop(driver);
    }
    host_stop(&host);
    return 0;
}

static uint8_t *filled(uint64_t bytes, Pattern pattern) {
    assert_true(backends[API_VULKAN]->fill(driver, region, bytes, pattern, &error));
    return region.buffer->pieces[0];
}

static VerifyResult check(uint64_t bytes, uint64_t position) {
    VerifyResult result = {0};
    assert_true(backends[API_VULKAN]->check(driver, region, (Layout){bytes, 1}, (Pattern){SEED, 0, position},
                                            &result, &error));
    assert_int_equal(result.checked_bytes, bytes);
    return result;
}

TEST(the_shaders_know_the_same_pattern_as_the_cpu) {
    static const uint64_t positions[] = {0, 5 * GIB, 16 * GIB, 33 * GIB};
    static const uint64_t lengths[] = {1, 6, 16, 4099, BYTES};
    for (size_t i = 0; i < COUNT_OF(positions); i++) {
        for (size_t k = 0; k < COUNT_OF(lengths); k++) {
            const uint8_t *const memory = filled(lengths[k], (Pattern){SEED, 0, positions[i]});
            for (uint64_t at = 0; at < lengths[k]; at++) {
                assert_int_equal(memory[at], pattern_byte(positions[i] + at, SEED));
            }
            assert_int_equal(check(lengths[k], positions[i]).bad_words, 0);
        }
    }
}

TEST(one_flipped_bit_is_found_and_placed) {
    static const uint64_t places[] = {0, 7, 15, 16, 40001, BYTES - 8, BYTES - 4, BYTES - 1};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        filled(BYTES, (Pattern){SEED, 0, 0})[places[i]] ^= (uint8_t)BIT(i);
        const VerifyResult result = check(BYTES, 0);
        assert_int_equal(result.bad_words, 1);
        assert_int_equal(~result.first_bad_negated, places[i] - places[i] % PATTERN_BLOCK_BYTES);
    }
}

TEST(the_byte_after_the_end_is_not_checked) {
    filled(BYTES, (Pattern){SEED, 0, 0})[BYTES] = (uint8_t)~pattern_byte(BYTES, SEED);
    assert_int_equal(check(BYTES, 0).bad_words, 0);
}

TEST(poison_is_wrong_in_every_word_and_the_first_is_reported) {
    const uint8_t *const memory = filled(BYTES, (Pattern){SEED, PATTERN_POISON, 0});
    const VerifyResult result = check(BYTES, 0);
    assert_int_equal(result.bad_words, divide_up(BYTES, 4));
    assert_int_equal(~result.first_bad_negated, 0);
    assert_memory_equal(result.head, memory, sizeof result.head);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shaders_know_the_same_pattern_as_the_cpu),
        cmocka_unit_test(one_flipped_bit_is_found_and_placed),
        cmocka_unit_test(the_byte_after_the_end_is_not_checked),
        cmocka_unit_test(poison_is_wrong_in_every_word_and_the_first_is_reported),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
