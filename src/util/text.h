/* Formatting text into fixed buffers, which show any cut, and into owned strings, which are never cut. */
#pragma once

#include "util/util.h"

#include <stdarg.h>

/* Runs a statement in which `arguments` is the va_list that follows `last`. */
#define WITH_ARGUMENTS(last, ...)                                                                            \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, last);                                                                           \
        __VA_ARGS__;                                                                                         \
        va_end(arguments);                                                                                   \
    } while (0)

/* Like snprintf, but a text that does not fit ends in "...". */
void text_set(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_vset(char *text, size_t size, const char *format, va_list arguments);
#define TEXT_SET(array, ...) text_set(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

/* The caller frees the result. */
char *text_copy(const char *text);
char *text_format(const char *format, ...) PRINTF_LIKE(1);
char *text_vformat(const char *format, va_list arguments);

/* An owned text is a `const char *` that starts as `no_text`, so that it is never NULL. The old value may be
 * among the arguments that make the new one. */
extern const char no_text[];
void text_assign(const char **owner, const char *format, ...) PRINTF_LIKE(2);
void text_extend(const char **owner, const char *format, ...) PRINTF_LIKE(2);
void text_free(const char *text);

/* What follows `start` in a text that starts with it; otherwise NULL. */
const char *text_after(const char *text, const char *start);
/* What follows the first `key` anywhere in the text; NULL if there is none. */
const char *text_after_key(const char *text, const char *key);

/* The length in bytes of the ASCII or UTF-8 control character at `text`, or 0. */
size_t text_control_bytes(const char *text);

/* The number of edits that turn the first `length` bytes of `text` into the short `word`. */
size_t text_distance(const char *text, size_t length, const char *word);

/* A short text that is returned by value. */
typedef struct {
    char text[96];
} Label;

typedef struct {
    char text[256];
} LongLabel;

Label label(const char *format, ...) PRINTF_LIKE(1);
Label lower_case(Label text);

/* The start of a text of any length, for quoting in a message. */
static inline Label excerpt(const char *text) {
    return label("%s", text);
}

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* A list of owned texts without repeats. */
typedef struct {
    char **items;
    size_t count;
} TextList;

/* Adds a copy of `text`, unless the list already has one. */
void text_list_add(TextList *texts, const char *text);
void text_list_free(TextList *texts);
