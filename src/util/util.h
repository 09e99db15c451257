/* Small helpers that every part uses. */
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

/* snprintf for text that may be cut short. */
void text_set(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
#define TEXT_SET(array, ...) text_set(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

char *text_copy(const char *text);

/* How many bytes at `text` make up a control character, in ASCII or UTF-8; 0 if it starts with none. */
size_t text_control_bytes(const char *text);

/* The edits that turn the first `length` bytes of `text` into `word`, which is short. */
size_t text_distance(const char *text, size_t length, const char *word);

/* A short text that is returned by value. */
typedef struct {
    char text[96];
} Label;

Label label(const char *format, ...) PRINTF_LIKE(1);
Label lower_case(Label text);

/* "s", unless `count` is one. */
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
