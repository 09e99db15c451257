/* A file, or standard input, as text. */
#pragma once

#include "util/error.h"

/* Far more than any run prints. */
#define INPUT_MAX_BYTES (64 * MIB)

/* The bytes and a NUL, to be freed; NULL on failure. "-" is standard input. */
char *input_load(const char *path, size_t *length, Error *error);

/* Takes over input_load's bytes. Returns their text, to be freed, with no NUL inside it; NULL on failure. */
char *input_decode(char *bytes, size_t length, Error *error);
