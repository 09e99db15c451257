/* Arguments as the CUDA samples take them: any number of dashes or none, names in any case, the last repeat
 * winning, and unknown words ignored. */
#pragma once

#include "util/error.h"

typedef struct {
    const char *name;
    bool takes_value;
    const char *value; /* set if it was given; "" for a switch */
} SampleArgument;

/* Fails only on a near miss of a known name: the original would ignore that, and measure something else. */
bool sample_arguments_parse(char *const *arguments, SampleArgument *known, size_t count, Error *error);

/* Accepts only decimal digits, from 0 to SIZE_MAX_BYTES. */
bool parse_digits(const char *text, uint64_t *number);
