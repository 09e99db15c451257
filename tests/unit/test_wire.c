#include "bench/latency/net/wire.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

/* From a copy of exactly that size, so that a sanitizer sees any read past it. */
static WireStatus parse(const uint8_t *data, size_t size, WireHeader *header) {
    uint8_t *const copy = memcpy(allocate(MAX(size, 1), 1), data, size);
    const WireStatus status = wire_parse(copy, size, header);
    free(copy);
    return status;
}

TEST(a_message_is_partial_until_its_last_byte) {
    static const uint32_t sizes[] = {WIRE_HEADER_BYTES, 9, 256, WIRE_MAX_BYTES};
    uint8_t message[WIRE_MAX_BYTES + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        wire_write_header(message, (WireHeader){WIRE_ECHO, sizes[i]});
        WireHeader header = {0};
        for (size_t size = 0; size <= sizeof message; size++) {
            assert_int_equal(parse(message, size, &header), size < sizes[i] ? WIRE_PARTIAL : WIRE_WHOLE);
        }
        assert_int_equal(header.kind, WIRE_ECHO);
        assert_int_equal(header.bytes, sizes[i]);
    }
}

TEST(a_foreign_signature_shows_at_its_first_wrong_byte) {
    for (size_t at = 0; at < sizeof "busm"; at++) {
        uint8_t message[] = {'b', 'u', 's', 'm', 1};
        message[at] ^= 2;
        assert_int_equal(parse(message, at + 1, &(WireHeader){0}), WIRE_MALFORMED);
    }
}

TEST(only_known_kinds_and_lengths_that_fit_pass) {
    for (uint8_t kind = 0; kind < 6; kind++) {
        for (uint32_t bytes = 0; bytes <= UINT16_MAX; bytes++) {
            const uint8_t message[] = {'b', 'u', 's', 'm', 1, kind, (uint8_t)(bytes >> 8), (uint8_t)bytes};
            assert_int_equal(wire_parse(message, sizeof message, &(WireHeader){0}) != WIRE_MALFORMED,
                             kind >= 1 && kind <= 3 && bytes >= 8 && bytes <= 4096);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_message_is_partial_until_its_last_byte),
                                       cmocka_unit_test(a_foreign_signature_shows_at_its_first_wrong_byte),
                                       cmocka_unit_test(only_known_kinds_and_lengths_that_fit_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
