/* The kernel's description of the machine, read under $BUSMETER_SYSROOT so that a saved tree can stand in. */
#pragma once

#include "os/file.h"

typedef struct {
    char text[PATH_BYTES];
} SystemPath;

/* A text attribute without its newline. The kernel limits one to a page, and real ones are far shorter. */
typedef struct {
    char text[4 * KIB + 1];
} SysfsText;

/* Empty, which names no file, if the path is too long. */
SystemPath system_path(const char *format, ...) PRINTF_LIKE(1);

bool sysfs_has(const char *directory, const char *name);
/* Empty if the file cannot be read. */
SysfsText sysfs_text(const char *directory, const char *name);
/* NAN if the file cannot be read or does not start with a number. */
double sysfs_number(const char *directory, const char *name);
