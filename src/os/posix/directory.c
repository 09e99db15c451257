#include "os/directory.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool os_is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool os_list_files(const char *directory, TextList *names, Error *error) {
    DIR *const listing = opendir(directory);
    if (listing == NULL) {
        return FAIL(error, CAUSE_INVALID, "%s", strerror(errno));
    }
    errno = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL; errno = 0) {
        struct stat status;
        if (fstatat(dirfd(listing), entry->d_name, &status, 0) != 0 || S_ISREG(status.st_mode)) {
            *APPEND(names->items, names->count) = text_copy(entry->d_name);
        }
    }
    const int reason = errno;
    closedir(listing);
    return reason == 0 || FAIL(error, CAUSE_INVALID, "%s", strerror(reason));
}
