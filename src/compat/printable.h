/* Text from a user or a driver, made safe to print: each control character becomes '?'. */
#pragma once

#include "util/text.h"

/* The result holds any name that a driver gives. A longer text ends in "...". */
LongLabel clean_name(const char *name);

/* Prints all of `text` to standard output, between two texts that need no cleaning. */
void print_clean(const char *before, const char *text, const char *after);
