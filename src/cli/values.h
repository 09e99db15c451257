/* Parsers for the values of options. Each writes to the field that its option names; lists add to it. */
#pragma once

#include "cli/options.h"

bool value_switch(const Option *option, const char *text, void *field, Error *error);
bool value_bits(const Option *option, const char *text, void *field, Error *error);
bool value_choice(const Option *option, const char *text, void *field, Error *error);
bool value_set(const Option *option, const char *text, void *field, Error *error);
bool value_number(const Option *option, const char *text, void *field, Error *error);
bool value_percent(const Option *option, const char *text, void *field, Error *error);
bool value_text(const Option *option, const char *text, void *field, Error *error);
bool value_target(const Option *option, const char *text, void *field, Error *error);
bool value_server(const Option *option, const char *text, void *field, Error *error);
bool value_listener(const Option *option, const char *text, void *field, Error *error);
bool value_rows(const Option *option, const char *text, void *field, Error *error);
bool value_seconds(const Option *option, const char *text, void *field, Error *error);
bool value_milliseconds(const Option *option, const char *text, void *field, Error *error);
bool value_selectors(const Option *option, const char *text, void *field, Error *error);
bool value_link(const Option *option, const char *text, void *field, Error *error);
bool value_floors(const Option *option, const char *text, void *field, Error *error);
bool value_lengths(const Option *option, const char *text, void *field, Error *error);
bool value_sizes(const Option *option, const char *text, void *field, Error *error);

typedef struct {
    char text[256];
} Description;

/* The option's choices, if it has any, and its help. */
Description option_description(const Option *option);
