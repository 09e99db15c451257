/* Building a path within its limit. */
#include "os/file.h"

#include <errno.h>
#include <string.h>

bool os_format_path(char path[PATH_BYTES], const char *format, ...) {
    char result[PATH_BYTES];
    int length = 0;
    WITH_ARGUMENTS(format, length = vsnprintf(result, sizeof result, format, arguments));
    if (length < 0 || length >= PATH_BYTES) {
        path[0] = '\0';
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path, result, (size_t)length + 1);
    return true;
}
