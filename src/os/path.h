/* Building paths. A path that was cut short would name the wrong file, so none ever is. */
#pragma once

#include "util/util.h"

#define PATH_BYTES 4096

/* If the path does not fit, leaves it empty, which names no file, and fails with errno ENAMETOOLONG.
 * `path` may be among the arguments. */
bool os_format_path(char path[PATH_BYTES], const char *format, ...) PRINTF_LIKE(2);
