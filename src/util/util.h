/* Macros and memory for bookkeeping, which every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define BIT(index) (1U << (index))
/* To GCC for Windows, plain printf means Microsoft's. The build asks for C99's everywhere. */
#ifdef __clang__
#define PRINTF_DIALECT printf
#else
#define PRINTF_DIALECT gnu_printf
#endif
#define PRINTF_LIKE(format_index) __attribute__((format(PRINTF_DIALECT, format_index, (format_index) + 1)))

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (MIB * KIB)
#define GIGA 1e9

static inline uint64_t divide_up(uint64_t value, uint64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

/* Zeroed memory for bookkeeping, never for buffers under test. Aborts when there is none. */
void *allocate(size_t count, size_t size);

/* Returns `items`, moved if need be, with a zeroed element at `count`. For arrays grown only this way. */
void *grow(void *items, size_t count, size_t size);

/* Adds a zeroed element to an array and gives its address. */
#define APPEND(items, count) ((items) = grow(items, count, sizeof *(items)), &(items)[(count)++])

/* Loops with a pointer to each element. The array must not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that is being declared */
#define FOR_EACH(item, items, count)                                                                         \
    for (__typeof__((items)[0]) *item = (items), *item##_end = item != NULL ? item + (count) : NULL;         \
         item != item##_end; item++)
/* NOLINTEND(bugprone-macro-parentheses) */
