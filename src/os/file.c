/* Reading small files, in the same way on every system. */
#include "os/sysfs.h"
#include "os/system.h"

#include <ctype.h>
#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool os_read_text(const char *path, char *text, size_t size) {
    FILE *const file = os_open_file(path);
    if (file == NULL) {
        return false;
    }
    size_t length = fread(text, 1, size - 1, file);
    const bool ok = !ferror(file);
    fclose(file);
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        length--;
    }
    text[length] = '\0';
    return ok;
}

bool os_read_at(const char *path, uint64_t offset, void *data, uint32_t size) {
    FILE *const file = os_open_file(path);
    if (file == NULL) {
        return false;
    }
    const bool ok =
        lseek(fileno(file), (off_t)offset, SEEK_SET) >= 0 && read(fileno(file), data, size) == (ssize_t)size;
    fclose(file);
    return ok;
}

bool os_can_open(const char *path) {
    FILE *const file = os_open_file(path);
    return file != NULL && fclose(file) == 0;
}

SystemPath system_path(const char *format, ...) {
    const char *const root = getenv("BUSMETER_SYSROOT");
    char below_root[PATH_BYTES + 1]; /* one more than fits, so that os_format_path refuses a cut path */
    WITH_ARGUMENTS(format, vsnprintf(below_root, sizeof below_root, format, arguments));
    SystemPath path = {{0}};
    if (OS_HAS_UNIX_TREE || below_root[0] != '/') {
        os_format_path(path.text, "%s%s", root != NULL ? root : "", below_root);
    }
    return path;
}

SystemPath sysfs_path(const char *directory, const char *name) {
    SystemPath path;
    return directory[0] != '\0' && os_format_path(path.text, "%s/%s", directory, name) ? path
                                                                                       : (SystemPath){{0}};
}

SysfsText sysfs_text(const char *directory, const char *name) {
    SysfsText content;
    return os_read_text(sysfs_path(directory, name).text, content.text, sizeof content.text)
               ? content
               : (SysfsText){{0}};
}

TextList sysfs_list(const char *directory) {
    TextList names = {0};
    DIR *const listing = directory[0] != '\0' ? opendir(directory) : NULL;
    if (listing == NULL) {
        return names;
    }
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL;) {
        if (entry->d_name[0] != '.') {
            *APPEND(names.items, names.count) = text_copy(entry->d_name);
        }
    }
    closedir(listing);
    return names;
}

static int compare_names(const void *a, const void *b) {
    const char *const left = *(char *const *)a;
    const char *const right = *(char *const *)b;
    return strlen(left) != strlen(right) ? (int)strlen(left) - (int)strlen(right) : strcmp(left, right);
}

TextList sysfs_list_sorted(const char *directory) {
    const TextList names = sysfs_list(directory);
    if (names.count > 0) {
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    }
    return names;
}

double sysfs_number_after(const char *directory, const char *name, const char *key) {
    const SysfsText content = sysfs_text(directory, name);
    const char *const start = text_after_key(content.text, key);
    char *end = NULL;
    const double number = start != NULL ? strtod(start, &end) : NAN;
    return end == start ? NAN : number;
}
