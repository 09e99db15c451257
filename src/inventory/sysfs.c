#include "inventory/sysfs.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

SystemPath system_path(const char *format, ...) {
    const char *const root = getenv("BUSMETER_SYSROOT");
    SystemPath path;
    TEXT_SET(path.text, "%s", root != NULL ? root : "");
    const size_t used = strlen(path.text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text + used, sizeof path.text - used, format, arguments);
    va_end(arguments);
    return path;
}

bool sysfs_has(const char *directory, const char *name) {
    char path[PATH_BYTES];
    TEXT_SET(path, "%s/%s", directory, name);
    return os_exists(path);
}

Label sysfs_text(const char *directory, const char *name) {
    char path[PATH_BYTES];
    TEXT_SET(path, "%s/%s", directory, name);
    Label content;
    return os_read_text(path, content.text, sizeof content.text) ? content : (Label){{0}};
}

double sysfs_number(const char *directory, const char *name) {
    const Label content = sysfs_text(directory, name);
    char *end = NULL;
    const double number = strtod(content.text, &end);
    return end == content.text ? NAN : number;
}
