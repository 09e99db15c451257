/* The vector loops against the pattern's plain definition. */
#include "backend/simd.h"
#include "unit.h"
#include "util/util.h"

#include <string.h>

#define SEED 0xC0FFEE11U
#define LAP (16 * GIB)
#define LONGEST (300 * KIB + 7)
#define UNTOUCHED 0xA5

static const uint64_t lengths[] = {1, 3, 4, 17, 63, 64, 65, 255, 4097, LONGEST};
static const uint64_t positions[] = {0, 192, 4 * GIB - 64, LAP - 128, 3 * LAP - 4096};
static _Alignas(64) uint8_t memory[LONGEST + 1];
static _Alignas(64) uint8_t other[LONGEST + 1];

static void fill_plainly(uint8_t *bytes, uint64_t position, uint64_t length, uint32_t flip) {
    for (uint64_t i = 0; i < length; i++) {
        bytes[i] = (uint8_t)(pattern_byte(position + i, SEED) ^ flip);
    }
    bytes[length] = UNTOUCHED;
}

static VerifyResult check(uint64_t position, uint64_t length, uint32_t seed) {
    VerifyResult tallies[LOAD_COUNT] = {{0}};
    for (Load load = 0; load < LOAD_COUNT; load++) {
        simd_check(memory, position, length, seed, load, &tallies[load]);
        assert_int_equal(tallies[load].checked_bytes, length);
        assert_memory_equal(&tallies[load], &tallies[0], sizeof(VerifyResult));
    }
    return tallies[0];
}

static void at_every_length_and_position(void (*test)(uint64_t position, uint64_t length)) {
    for (size_t i = 0; i < COUNT_OF(positions); i++) {
        for (size_t k = 0; k < COUNT_OF(lengths); k++) {
            test(positions[i], lengths[k]);
        }
    }
}

static void fill_one(uint64_t position, uint64_t length) {
    for (uint32_t variant = 0; variant < 2 * STORE_COUNT; variant++) {
        const uint32_t flip = variant < STORE_COUNT ? 0 : PATTERN_POISON;
        fill_plainly(other, position, length, flip);
        memset(memory, UNTOUCHED, length + 1);
        simd_fill(memory, position, length, SEED, flip, variant % STORE_COUNT);
        assert_true(memcmp(memory, other, length + 1) == 0);
    }
}

static void check_one(uint64_t position, uint64_t length) {
    fill_plainly(memory, position, length, 0);
    assert_int_equal(check(position, length, SEED).bad_words, 0);
    const uint64_t stride = length < 300 ? 1 : length / 7;
    for (uint64_t back = 0; back < length; back += stride) {
        const uint64_t at = length - 1 - back;
        memory[at] ^= (uint8_t)BIT(at % 8);
        const VerifyResult result = check(position, length, SEED);
        assert_int_equal(result.bad_words, 1);
        assert_int_equal(~result.first_bad_negated, position + at - at % PATTERN_BLOCK_BYTES);
        memory[at] ^= (uint8_t)BIT(at % 8);
    }
}

static void copy_one(uint64_t position, uint64_t length) {
    fill_plainly(other, position, length, 0);
    for (Store store = 0; store < STORE_COUNT; store++) {
        memset(memory, 0, length + 1);
        simd_copy(memory, other, length, store);
        assert_true(memcmp(memory, other, length) == 0);
        assert_int_equal(memory[length], 0);
    }
}

TEST(fill_writes_the_pattern_and_no_more) {
    at_every_length_and_position(fill_one);
}

TEST(check_finds_and_places_one_flipped_bit) {
    at_every_length_and_position(check_one);
}

TEST(copy_moves_every_byte_and_no_more) {
    at_every_length_and_position(copy_one);
}

TEST(stale_misplaced_and_poisoned_data_is_wrong_in_every_word) {
    fill_plainly(memory, 0, 4096, 0);
    assert_int_equal(check(0, 4096, SEED + 1).bad_words, 1024);
    assert_int_equal(check(64, 4096, SEED).bad_words, 1024);
    assert_int_equal(check(4 * GIB, 4096, SEED).bad_words, 1024);
    assert_int_equal(check(LAP, 4096, SEED).bad_words, 1024);
    fill_plainly(memory, 0, 4096, PATTERN_POISON);
    assert_int_equal(check(0, 4096, SEED).bad_words, 1024);
    assert_int_equal(~check(0, 4096, SEED).first_bad_negated, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fill_writes_the_pattern_and_no_more),
        cmocka_unit_test(check_finds_and_places_one_flipped_bit),
        cmocka_unit_test(copy_moves_every_byte_and_no_more),
        cmocka_unit_test(stale_misplaced_and_poisoned_data_is_wrong_in_every_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
