/* Takes words and numbers from cleaned text, wherever its lines break. Each function skips white space first,
 * and moves `*at` only if it succeeds. */
#pragma once

#include "util/text.h"

/* A space in `words` stands for any white space, or none. */
bool take(const char **at, const char *words);
bool comes_next(const char *at, const char *words);

/* The index of the one that comes next, or `count`. */
size_t take_one_of(const char **at, const char *const *choices, size_t count);

/* Digits that are not the start of a fraction. */
bool take_integer(const char **at, uint64_t *value);
bool take_hex(const char **at, uint32_t *value);

/* A number with a decimal point. One that ends the text with fewer than `decimals` digits is cut off. */
bool take_figure(const char **at, size_t decimals, double *value);

/* Letters, digits and underscores. */
Label take_identifier(const char **at);

typedef struct {
    char text[256];
} Phrase;

/* The text up to the end of the line or the first of `stops`, a list that ends with NULL. Runs of spaces
 * become one, and a text that does not fit ends in "...". */
Phrase take_phrase(const char **at, const char *const *stops);
