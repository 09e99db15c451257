/* Linked as a build without libsnappy is. */
#include "bench/latency/cpu_probes.h"
#include "unit.h"

#include <string.h>

TEST(the_row_is_skipped_and_names_the_library) {
    Error error;
    assert_false(measure_snappy(&(Probe){.error = &error}));
    assert_int_equal(error.cause, CAUSE_UNSUPPORTED);
    assert_non_null(strstr(error.text, "libsnappy"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_row_is_skipped_and_names_the_library)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
