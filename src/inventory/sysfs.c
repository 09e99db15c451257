#include "inventory/sysfs.h"

#include <math.h>
#include <stdlib.h>

SystemPath system_path(const char *format, ...) {
    const char *const root = getenv("BUSMETER_SYSROOT");
    char below_root[PATH_BYTES + 1]; /* one more than fits, so that os_format_path refuses a cut path */
    WITH_ARGUMENTS(format, vsnprintf(below_root, sizeof below_root, format, arguments));
    SystemPath path;
    os_format_path(path.text, "%s%s", root != NULL ? root : "", below_root);
    return path;
}

bool sysfs_has(const char *directory, const char *name) {
    char path[PATH_BYTES];
    return os_format_path(path, "%s/%s", directory, name) && os_exists(path);
}

SysfsText sysfs_text(const char *directory, const char *name) {
    char path[PATH_BYTES];
    os_format_path(path, "%s/%s", directory, name);
    SysfsText content;
    return os_read_text(path, content.text, sizeof content.text) ? content : (SysfsText){{0}};
}

double sysfs_number(const char *directory, const char *name) {
    const SysfsText content = sysfs_text(directory, name);
    char *end = NULL;
    const double number = strtod(content.text, &end);
    return end == content.text ? NAN : number;
}
