/* A collective's data adds up exactly, in real arithmetic, at rank counts that no simulated machine has. */
#include "bench/collective/operation.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

/* A bfloat16 is the upper half of a float. */
static float as_float(uint64_t bits, uint32_t type) {
    const uint32_t word = (uint32_t)(type == ncclBfloat16 ? bits << 16 : bits);
    float value = 0;
    memcpy(&value, &word, sizeof value);
    return value;
}

TEST(every_partial_sum_is_exact_and_the_total_is_what_is_expected) {
    static const uint32_t types[] = {ncclFloat32, ncclBfloat16};
    static const uint32_t counts[] = {1, 2, 7, 126, 127, 8192};
    FOR_EACH(type, types, COUNT_OF(types)) {
        FOR_EACH(ranks, counts, COUNT_OF(counts)) {
            const CollectiveOperation operation = {.type = *type, .count = 1};
            for (uint64_t position = 1; position < UINT64_C(1) << 40; position *= 3) {
                float total = 0;
                for (uint32_t rank = 0; rank < *ranks; rank++) {
                    const CollectiveData input = operation_data(&operation, rank, *ranks, 9).input;
                    total += as_float(collective_element(&input, position), *type);
                    assert_true(fabsf(total) <= (float)input.limit);
                }
                const CollectiveData output = operation_data(&operation, 0, *ranks, 9).output;
                assert_true(total != 0 && total == as_float(collective_element(&output, position), *type));
            }
        }
    }
}

TEST(no_rank_can_stand_in_for_another) {
    const CollectiveOperation operation = {.type = ncclFloat32, .count = 1};
    for (uint32_t rank = 1; rank < 16; rank++) {
        const CollectiveData one = operation_data(&operation, 0, 16, 5).input;
        const CollectiveData other = operation_data(&operation, rank, 16, 5).input;
        uint32_t differences = 0;
        for (uint64_t position = 0; position < 256; position++) {
            differences += collective_element(&one, position) != collective_element(&other, position);
        }
        assert_in_range(differences, 8, 256);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_partial_sum_is_exact_and_the_total_is_what_is_expected),
        cmocka_unit_test(no_rank_can_stand_in_for_another)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
