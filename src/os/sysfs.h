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

/* Empty, which names no file, if the path is too long, or is a Unix path on Windows. */
SystemPath system_path(const char *format, ...) PRINTF_LIKE(1);

/* Empty if `directory` is. */
SystemPath sysfs_path(const char *directory, const char *name);
/* Empty if the file cannot be read. */
SysfsText sysfs_text(const char *directory, const char *name);
/* The names in a directory, in no order; none if it cannot be read. The caller frees them. */
TextList sysfs_list(const char *directory);
/* The number after the first `key` in the file; NAN if there is none. */
double sysfs_number_after(const char *directory, const char *name, const char *key);

/* The same, by length and then by name, which puts mlx5_2 before mlx5_10. */
TextList sysfs_list_sorted(const char *directory);

static inline double sysfs_number(const char *directory, const char *name) {
    return sysfs_number_after(directory, name, "");
}
