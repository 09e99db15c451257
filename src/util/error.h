/* Errors are return values: a function returns false and fills in an Error. */
#pragma once

#include "util/text.h"

typedef enum {
    CAUSE_NONE,
    CAUSE_INVALID,     /* the request or the input is wrong */
    CAUSE_UNSUPPORTED, /* this machine or API cannot do it, and that is no fault */
    CAUSE_NO_ROOM,
    CAUSE_BUSY,
    CAUSE_STOPPED,   /* by an interrupt or the run's deadline */
    CAUSE_NO_WORKER, /* its process did not get as far as loading a driver */
    CAUSE_CORRUPT,
    CAUSE_HUNG,
    CAUSE_CRASHED,
    CAUSE_FAILED, /* a driver call returned an error */
    CAUSE_COUNT
} Cause;

extern const char *const cause_names[CAUSE_COUNT];

typedef struct {
    Cause cause;
    int32_t code;    /* the driver's own, or 0 */
    char text[2048]; /* room for a long path and its reason */
} Error;

void error_set(Error *error, Cause cause, const char *format, ...) PRINTF_LIKE(3);

/* For `return FAIL(error, cause, format, ...)`, and the same in a function that returns a pointer. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_NULL(...) (error_set(__VA_ARGS__), NULL)

/* Whether the machine is at fault, rather than the request or the moment. */
static inline bool cause_is_fault(Cause cause) {
    return cause >= CAUSE_CORRUPT;
}
