#include "util/error.h"

const char *const cause_names[CAUSE_COUNT] = {"none", "invalid", "unsupported", "no-room",
                                              "busy", "stopped", "no-worker",   "corrupt",
                                              "hung", "crashed", "failed"};

void error_set(Error *error, Cause cause, const char *format, ...) {
    Error result = {.cause = cause}; /* a copy, since error->text may be among the arguments */
    WITH_ARGUMENTS(format, text_vset(result.text, sizeof result.text, format, arguments));
    *error = result;
}
