#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

const char *const cause_names[CAUSE_COUNT] = {"none",    "invalid", "unsupported", "no-room", "busy",
                                              "stopped", "corrupt", "hung",        "crashed", "failed"};

void error_set(Error *error, Cause cause, const char *format, ...) {
    Error result = {.cause = cause}; /* apart from *error, whose text may be an argument */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    *error = result;
}
