/* Takes words and numbers from cleaned text, wherever its lines break. Each function skips white space first,
 * and moves `*at` only if it succeeds. */
#pragma once

#include "model/links.h"

/* A space in `words` stands for any white space, or none. */
bool take(const char **at, const char *words);
bool comes_next(const char *at, const char *words);

/* The index of the one that comes next, or `count`. */
size_t take_one_of(const char **at, const char *const *choices, size_t count);

/* Takes all of `pattern` or none, like a strict sscanf. Its words match as in `take`, and its fields are:
 *   %u  uint64_t: digits that are not the start of a fraction
 *   %x  uint32_t: hex digits
 *   %f  double: a number with a decimal point
 *   %s  Phrase: the text up to the words that follow it in the pattern, or to the end of the line */
bool take_fields(const char **at, const char *pattern, ...);

/* A number with a decimal point. One that ends the text with fewer than `decimals` digits is cut off. */
bool take_figure(const char **at, size_t decimals, double *value);

/* Letters, digits and underscores. */
Label take_identifier(const char **at);

/* A number with or without a point or an exponent. */
bool take_number(const char **at, double *value);

/* Such as "00000000:3B:00.0", with or without its domain and its function. */
bool take_address(const char **at, PciAddress *address);

/* The characters up to the next white space. */
Label take_word(const char **at);

const char *skip_space(const char *at);
/* Whether only spaces stand between `at` and the end of its line. */
bool ends_line(const char *at);

typedef struct {
    char text[256];
} Phrase;

/* The text up to the end of the line or the first of `stops`, which STOPS makes. Runs of spaces
 * become one, and a text that does not fit ends in "...". */
Phrase take_phrase(const char **at, const char *const *stops);
#define STOPS(...) ((const char *const[]){__VA_ARGS__, NULL})
