/* Files on Linux. A file is replaced by writing a temporary one beside it, and renaming that. */
#include "os/file.h"

#include "os/posix/in_place.h"
#include "os/posix/self.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

const char os_program_suffix[] = "";

const char *os_file_name(const char *path) {
    const char *const slash = strrchr(path, '/');
    return slash == NULL ? path : slash + 1;
}

bool os_program_is_named(const char *path, const char *name) {
    return strcmp(os_file_name(path), name) == 0;
}

FILE *os_open_file(const char *path) {
    return fopen(path, "re");
}

bool os_exists(const char *path) {
    return access(path, F_OK) == 0;
}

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

void os_match_paths(const char *pattern, TextList *paths) {
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0) {
        FOR_EACH(path, found.gl_pathv, found.gl_pathc) {
            text_list_add(paths, *path);
        }
    }
    globfree(&found);
}

FILE *os_open_memory_file(Label *path) {
    const int file = (int)syscall(SYS_memfd_create, "busmeter", 0);
    *path = label("/proc/self/fd/%d", file);
    return file >= 0 ? fdopen(file, "rb") : NULL;
}

bool os_resolve_path(const char *path, char resolved[PATH_BYTES]) {
    return realpath(path, resolved) != NULL;
}

static bool describe_file(const char *path, struct stat *status) {
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0 &&
           S_ISREG(status->st_mode);
}

bool os_is_same_file(const char *one, const char *other) {
    struct stat first;
    struct stat second;
    return describe_file(one, &first) && describe_file(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

typedef struct {
    char target[PATH_BYTES];
    char temporary[PATH_BYTES + 48]; /* empty when writing in place, and while the file is unnamed */
    FILE *stream;
    bool loses_owner; /* only root can give the new file to another user */
} FileReplacement;

static bool cannot_write(const char *path, int reason, Error *error) {
    return FAIL(error, CAUSE_INVALID, "cannot write '%s': %s", path, strerror(reason));
}

/* Includes the closing slash. */
static int directory_length(const char *path) {
    return (int)(os_file_name(path) - path);
}

/* A loop of links cannot get here: resolving it fails with ELOOP rather than ENOENT. */
static bool follow_dangling_links(const char *path, char target[PATH_BYTES]) {
    bool fits = os_format_path(target, "%s", path);
    char next[PATH_BYTES];
    for (ssize_t length = 0; fits && (length = readlink(target, next, sizeof next)) > 0;) {
        fits = os_format_path(target, "%.*s%.*s", next[0] == '/' ? 0 : directory_length(target), target,
                              (int)length, next);
    }
    return fits;
}

static Label path_of_descriptor(int descriptor) {
    return label("/proc/self/fd/%d", descriptor);
}

/* An unnamed file vanishes if the process is killed. Some file systems, such as NFS, have none. */
static int create_temporary(FileReplacement *replacement) {
    const int length = directory_length(replacement->target);
#ifdef O_TMPFILE
    char directory[PATH_BYTES + 1];
    TEXT_SET(directory, "%.*s.", length, replacement->target);
    const int descriptor = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor >= 0) {
        if (os_exists(path_of_descriptor(descriptor).text)) {
            return descriptor;
        }
        close(descriptor);
    }
#endif
    TEXT_SET(replacement->temporary, "%.*s.busmeter-XXXXXX", length, replacement->target);
    return mkstemp(replacement->temporary);
}

static void remove_temporary(const FileReplacement *replacement) {
    if (replacement->temporary[0] != '\0') {
        unlink(replacement->temporary);
    }
}

/* Names an unnamed file. Only rename can replace a file, so an existing target needs a temporary name. */
static bool name_temporary(FileReplacement *replacement) {
    const int descriptor = fileno(replacement->stream);
    const Label source = path_of_descriptor(descriptor);
    if (replacement->temporary[0] != '\0' ||
        linkat(AT_FDCWD, source.text, AT_FDCWD, replacement->target, AT_SYMLINK_FOLLOW) == 0) {
        return true;
    }
    struct stat status;
    if (errno != EEXIST || fstat(descriptor, &status) != 0) {
        return false;
    }
    TEXT_SET(replacement->temporary, "%.*s.busmeter-%" PRIu64 "-%d", directory_length(replacement->target),
             replacement->target, (uint64_t)status.st_ino, (int)getpid());
    return linkat(AT_FDCWD, source.text, AT_FDCWD, replacement->temporary, AT_SYMLINK_FOLLOW) == 0;
}

/* Sets errno on failure. */
static bool open_temporary(const char *path, FileReplacement *replacement) {
    const mode_t mask = umask(0);
    umask(mask);
    struct stat status = {.st_mode = 0666 & ~mask, .st_uid = (uid_t)-1, .st_gid = (gid_t)-1};
    if (os_resolve_path(path, replacement->target) && stat(path, &status) == 0) {
        errno = EISDIR;
        if (S_ISDIR(status.st_mode) || access(path, W_OK) != 0) {
            return false;
        }
    } else if (errno != ENOENT || !follow_dangling_links(path, replacement->target)) {
        return false;
    }

    const int descriptor = create_temporary(replacement);
    if (descriptor < 0) {
        return false;
    }
    struct stat made;
    /* Some file systems refuse every chown, so only a real difference counts. */
    replacement->loses_owner = fchown(descriptor, status.st_uid, status.st_gid) != 0 &&
                               status.st_uid != (uid_t)-1 && fstat(descriptor, &made) == 0 &&
                               (made.st_uid != status.st_uid || made.st_gid != status.st_gid);
    fchmod(descriptor, status.st_mode & 0777);
    replacement->stream = fdopen(descriptor, "w");
    if (replacement->stream == NULL) {
        close(descriptor);
        remove_temporary(replacement);
    }
    return replacement->stream != NULL;
}

bool os_can_write_file(const char *path, Error *error) {
    if (os_is_stream(path)) {
        return own_output_at(path) >= 0 || access(path, W_OK) == 0 || cannot_write(path, errno, error);
    }
    FileReplacement replacement = {0};
    if (!open_temporary(path, &replacement)) {
        return cannot_write(path, errno, error);
    }
    remove_temporary(&replacement);
    /* A full disk still lets an empty file be made. */
    const bool has_room = fputc('\n', replacement.stream) != EOF && fflush(replacement.stream) == 0;
    const int reason = errno;
    fclose(replacement.stream);
    return has_room || cannot_write(path, reason, error);
}

static bool make_directories(const char *path) {
    char partial[PATH_BYTES];
    for (size_t length = 1; length <= strlen(path); length++) {
        if (path[length] == '/' || path[length] == '\0') {
            if (!os_format_path(partial, "%.*s", (int)length, path) ||
                (!os_exists(partial) && mkdir(partial, 0777) != 0 && errno != EEXIST)) {
                return false;
            }
        }
    }
    return true;
}

bool os_make_parents(const char *path, Error *error) {
    char directory[PATH_BYTES];
    return (os_format_path(directory, "%.*s", directory_length(path), path) && make_directories(directory)) ||
           cannot_write(path, errno, error);
}

bool os_link_to_self(const char *directory, const char *name, Error *error) {
    char self[PATH_BYTES];
    char folder[PATH_BYTES];
    char link[PATH_BYTES];
    char existing[PATH_BYTES];
    if (!make_directories(directory) || !os_resolve_path(directory, folder) ||
        !os_resolve_path(self_path(), self) || !os_format_path(link, "%s/%s", folder, name)) {
        return cannot_write(directory, errno, error);
    }
    /* Beside the program the link is relative, so that the folder can be moved as a whole. */
    const int length = directory_length(self);
    const bool beside = directory_length(link) == length && strncmp(link, self, (size_t)length) == 0;
    if (symlink(beside ? self + length : self, link) == 0) {
        return true;
    }
    if (errno != EEXIST) {
        return cannot_write(link, errno, error);
    }
    return (os_resolve_path(link, existing) && strcmp(existing, self) == 0) ||
           FAIL(error, CAUSE_INVALID, "'%s' is something else, and was left alone", link);
}

bool os_write_file(const char *path, FileWriter write, const void *context, PipeDeadlines deadlines,
                   Error *error) {
    FileReplacement replacement = {0};
    if (!os_is_stream(path) && !open_temporary(path, &replacement)) {
        return cannot_write(path, errno, error);
    }
    if (replacement.loses_owner) {
        fclose(replacement.stream);
        remove_temporary(&replacement);
    }
    if (replacement.stream == NULL || replacement.loses_owner) {
        return write_in_place(path, write, context, deadlines) ||
               (errno == ETIMEDOUT
                    ? FAIL(error, CAUSE_INVALID, "cannot write '%s': nobody read the pipe in time", path)
                    : cannot_write(path, errno, error));
    }
    write(replacement.stream, context);
    bool ok = fflush(replacement.stream) == 0 && !ferror(replacement.stream) &&
              fsync(fileno(replacement.stream)) == 0 && name_temporary(&replacement);
    int reason = errno;
    const bool closed = fclose(replacement.stream) == 0;
    if (ok && (!closed || (replacement.temporary[0] != '\0' &&
                           rename(replacement.temporary, replacement.target) != 0))) {
        ok = false;
        reason = errno;
    }
    if (!ok) {
        remove_temporary(&replacement);
    }
    return ok || cannot_write(path, reason, error);
}
