/* cmocka with the headers that it wants first, and what several unit tests need. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's own comparison is of floats, and lets NAN pass. */
#define assert_close(actual, expected) check_close(actual, expected, __FILE__, __LINE__)

static inline void check_close(double actual, double expected, const char *file, int line) {
    if (!(fabs(actual - expected) <= 1e-9 * fabs(expected))) {
        print_error("%.12g is not %.12g\n", actual, expected);
        _fail(file, line);
    }
}

/* The same numbers on every platform, so that a failure can be repeated. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit) {
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (*seed >> 12) % limit;
}

#define TEST(name) static void name(void **state __attribute__((unused)))
