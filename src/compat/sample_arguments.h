/* Arguments as the CUDA samples take them: any number of dashes or none, names in any case, the last repeat
 * winning, and unknown words ignored. */
#pragma once

#include "util/error.h"

/* Each of the `count` names that ends in '=' takes a value. Sets the entry of `values` for each name that is
 * given, to "" for a switch. Fails only on a near miss of a name, which the original would ignore and then
 * measure the wrong thing. */
bool sample_arguments_parse(char *const *arguments, const char *const *names, const char **values,
                            size_t count, Error *error);

/* One of those names without its '='. */
Label sample_argument_name(const char *name);

/* Accepts only decimal digits, from 0 to SIZE_MAX_BYTES. */
bool parse_digits(const char *text, uint64_t *number);

/* The same for the value of the option `name`, from `least` up to what a plan can hold. */
bool parse_option_number(const char *name, const char *text, int least, uint64_t *number, Error *error);
