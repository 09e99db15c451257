#include "unit.h"
#include "util/units.h"

#include <inttypes.h>
#include <string.h>

/* Zero if it is refused. */
static uint64_t size_of(const char *text) {
    uint64_t bytes = 0;
    Error error;
    return parse_size(text, 1, &bytes, &error) ? bytes : 0;
}

static double time_of(const char *text, double bare_unit) {
    double seconds = 0;
    Error error;
    return parse_time(text, bare_unit, &seconds, &error) ? seconds : 0;
}

TEST(sizes_are_read_as_typed) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } sizes[] = {{"1", 1},           {"64M", 64 * MIB},      {"64m", 64 * MIB}, {" 64 MiB ", 64 * MIB},
                 {"64MB", 64000000}, {"4kb", 4000},          {"1e6", 1000000},  {"1.5G", 1536 * MIB},
                 {"5GiB", 5 * GIB},  {"2TB", 2000000000000}, {"010", 10},       {"4.1MB", 4100000}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(size_of(sizes[i].text), sizes[i].bytes);
    }
}

TEST(what_is_no_size_is_refused) {
    static const char *const texts[] = {"",    "M",    "0",     "-1",    "0.4",
                                        "nan", "inf",  "0x10",  "1e999", "64Q",
                                        "1 2", "64MM", "1025T", "5s",    "18446744073709551617"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        uint64_t bytes = 7;
        Error error;
        assert_false(parse_size(texts[i], 1, &bytes, &error));
        assert_int_equal(error.cause, CAUSE_INVALID);
        assert_int_equal(bytes, 7);
    }
}

TEST(times_take_units) {
    assert_close(time_of("500ms", 1), 0.5);
    assert_close(time_of("2 s", 1e-3), 2);
    assert_close(time_of("1.5min", 1), 90);
    assert_close(time_of("250", 1e-3), 0.25);
    assert_close(time_of("0", 1) + time_of("-2s", 1) + time_of("3MB", 1) + time_of("inf", 1), 0);
}

TEST(sizes_and_times_are_written_briefly) {
    assert_string_equal(format_size(0).text, "0 B");
    assert_string_equal(format_size(4097).text, "4097 B");
    assert_string_equal(format_size(32 * MIB).text, "32 MiB");
    assert_string_equal(format_size(32000000).text, "32 MB");
    assert_string_equal(format_size(GIB + GIB / 2 + 1).text, "1.50 GiB");
    assert_string_equal(format_time(0.3).text, "300 ms");
    assert_string_equal(format_time(1.234e-6).text, "1.23 us");
    assert_string_equal(format_time(999.9e-6).text, "1 ms");
    assert_string_equal(format_time(3600).text, "3600 s");
}

TEST(any_size_survives_being_written_and_read) {
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        const uint64_t bytes = 1 + random_below(&seed, UINT64_C(1) << random_below(&seed, 50));
        assert_int_equal(size_of(label("%" PRIu64, bytes).text), bytes);
        const Label written = format_size(bytes);
        assert_true(strlen(written.text) <= strlen("100.0 MiB"));
        assert_true(fabs((double)size_of(written.text) / (double)bytes - 1) < 0.006);
        const uint64_t whole = (1 + random_below(&seed, 1023)) << (10 * random_below(&seed, 5));
        assert_int_equal(size_of(format_size(whole).text), whole);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_typed),
        cmocka_unit_test(what_is_no_size_is_refused),
        cmocka_unit_test(times_take_units),
        cmocka_unit_test(sizes_and_times_are_written_briefly),
        cmocka_unit_test(any_size_survives_being_written_and_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
