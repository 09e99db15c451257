/* A file, or standard input, as text. */
#ifndef BUSMETER_READ_INPUT_H
#define BUSMETER_READ_INPUT_H

#include "base/error.h"

/* Far more than any run prints. */
#define INPUT_MAX_BYTES (64 * MIB)

/* The text, to be freed, with no NUL inside it; NULL on failure. "-" is standard input. */
char *input_load(const char *path, Error *error);

#endif
