/* Text from a user or a driver, made safe to print: each control character becomes '?'. */
#pragma once

/* Holds any name that a driver gives. A longer text ends in "...". */
typedef struct {
    char text[256];
} CleanName;

CleanName clean_name(const char *name);

/* Prints all of `text` to standard output, between two texts that need no cleaning. */
void print_clean(const char *before, const char *text, const char *after);
