#include "os/path.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool os_format_path(char path[PATH_BYTES], const char *format, ...) {
    char result[PATH_BYTES];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(result, sizeof result, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_BYTES) {
        path[0] = '\0';
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path, result, (size_t)length + 1);
    return true;
}
