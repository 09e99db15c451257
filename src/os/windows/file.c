/* Files on Windows. A file is replaced by writing a temporary one beside it, and renaming that. */

#include "os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
/* A virus scanner or an indexer holds a new file for a moment, and nothing can be renamed meanwhile. */
#define RENAME_ATTEMPTS 20
#define RENAME_PAUSE_MILLISECONDS 50

const char os_program_suffix[] = ".exe";

const char *os_file_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && strchr("/\\:", name[-1]) == NULL) {
        name--;
    }
    return name;
}

bool os_program_is_named(const char *path, const char *name) {
    const char *const given = os_file_name(path);
    return _stricmp(given, name) == 0 || _stricmp(given, label("%s%s", name, os_program_suffix).text) == 0;
}

bool os_is_directory(const char *path) {
    const DWORD attributes = GetFileAttributesW(widen(path).text);
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

bool os_list_files(const char *directory, TextList *names, Error *error) {
    char text[PATH_BYTES];
    if (!os_format_path(text, "%s\\*", directory)) {
        return FAIL(error, CAUSE_INVALID, "%s", describe_failure(ERROR_FILENAME_EXCED_RANGE).text);
    }
    WIN32_FIND_DATAW entry;
    HANDLE listing = FindFirstFileW(widen(text).text, &entry);
    for (bool more = listing != INVALID_HANDLE_VALUE; more; more = FindNextFileW(listing, &entry)) {
        if ((entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
            narrow(entry.cFileName, text, sizeof text);
            *APPEND(names->items, names->count) = text_copy(text);
        }
    }
    const DWORD reason = GetLastError();
    if (listing != INVALID_HANDLE_VALUE) {
        FindClose(listing);
    }
    /* The root of an empty drive has not even "." in it. */
    return reason == ERROR_NO_MORE_FILES || reason == ERROR_FILE_NOT_FOUND ||
           FAIL(error, CAUSE_INVALID, "%s", describe_failure(reason).text);
}

static HANDLE open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    return CreateFileW(widen(path).text, access, SHARE_ALL, NULL, disposition, flags, NULL);
}

FILE *os_open_file(const char *path) {
    if (os_is_directory(path)) {
        errno = EISDIR; /* rather than "Permission denied" */
        return NULL;
    }
    return _wfopen(widen(path).text, L"rb");
}

bool os_exists(const char *path) {
    return GetFileAttributesW(widen(path).text) != INVALID_FILE_ATTRIBUTES;
}

/* The result has the form \\?\C:\..., which allows only backslashes. */
static bool find_final_path(const char *path, char final[PATH_BYTES]) {
    HANDLE file = open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE) {
        return false;
    }
    WideText wide;
    const DWORD length = GetFinalPathNameByHandleW(file, wide.text, COUNT_OF(wide.text), 0);
    CloseHandle(file);
    narrow(length > 0 && length < COUNT_OF(wide.text) ? wide.text : L"", final, PATH_BYTES);
    return final[0] != '\0';
}

void os_match_paths(const char *pattern, TextList *paths) {
    (void)pattern;
    (void)paths;
}

FILE *os_open_memory_file(Label *path) {
    *path = (Label){{0}};
    return NULL;
}

bool os_resolve_path(const char *path, char resolved[PATH_BYTES]) {
    if (!find_final_path(path, resolved)) {
        return false;
    }
    for (char *slash = strchr(resolved, '\\'); slash != NULL; slash = strchr(slash, '\\')) {
        *slash = '/';
    }
    return true;
}

bool os_is_same_file(const char *one, const char *other) {
    char first[PATH_BYTES];
    char second[PATH_BYTES];
    return os_resolve_path(one, first) && os_resolve_path(other, second) && strcmp(first, second) == 0;
}

typedef struct {
    char target[PATH_BYTES];
    char temporary[PATH_BYTES + 48]; /* empty when writing in place */
    FILE *stream;
} FileReplacement;

static bool cannot_write(const char *path, const char *reason, Error *error) {
    return FAIL(error, CAUSE_INVALID, "cannot write '%s': %s", path, reason);
}

static bool windows_cannot_write(const char *path, Error *error) {
    return cannot_write(path, describe_failure(GetLastError()).text, error);
}

/* Whether `path` is NUL, CON or a pipe. Only the name is examined, since opening a pipe would use it up. */
bool os_is_stream(const char *path) {
    WideText full = {{0}};
    GetFullPathNameW(widen(path).text, COUNT_OF(full.text), full.text, NULL);
    return wcsncmp(full.text, L"\\\\.\\", 4) == 0 && wcschr(full.text, L':') == NULL;
}

static bool attach_stream(const char *path, HANDLE file, FileReplacement *replacement, Error *error) {
    if (file == INVALID_HANDLE_VALUE) {
        return windows_cannot_write(path, error);
    }
    replacement->stream = _fdopen(_open_osfhandle((intptr_t)file, _O_WRONLY | _O_BINARY), "wb");
    if (replacement->stream == NULL) {
        CloseHandle(file);
        return cannot_write(path, strerror(errno), error);
    }
    return true;
}

static bool open_temporary(const char *path, FileReplacement *replacement, Error *error) {
    if (os_is_directory(path) || os_file_name(path)[0] == '\0') {
        return cannot_write(path, strerror(EISDIR), error);
    }
    /* Opening the target detects a read-only file, a locked file and an invalid name. */
    HANDLE old = open_handle(path, GENERIC_WRITE | DELETE, OPEN_EXISTING, 0);
    if (old != INVALID_HANDLE_VALUE) {
        CloseHandle(old);
    } else if (GetLastError() != ERROR_FILE_NOT_FOUND) {
        return windows_cannot_write(path, error);
    }
    if (!find_final_path(path, replacement->target) && !os_format_path(replacement->target, "%s", path)) {
        return cannot_write(path, strerror(errno), error);
    }
    TEXT_SET(replacement->temporary, "%.*s%s", (int)(os_file_name(replacement->target) - replacement->target),
             replacement->target, unique_file_name().text);
    return attach_stream(path, open_handle(replacement->temporary, GENERIC_WRITE, CREATE_NEW, 0), replacement,
                         error);
}

static bool close_stream(const char *path, FileReplacement *replacement, Error *error) {
    const bool written = fflush(replacement->stream) == 0 && !ferror(replacement->stream) &&
                         (replacement->temporary[0] == '\0' || _commit(_fileno(replacement->stream)) == 0);
    const int reason = errno;
    const bool closed = fclose(replacement->stream) == 0;
    return (written && closed) || cannot_write(path, strerror(written ? errno : reason), error);
}

static bool rename_temporary(const char *path, const FileReplacement *replacement, Error *error) {
    const WideText temporary = widen(replacement->temporary);
    const WideText target = widen(replacement->target);
    for (uint32_t attempt = 1;
         !MoveFileExW(temporary.text, target.text, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH);
         attempt++) {
        const bool is_held =
            GetLastError() == ERROR_SHARING_VIOLATION || GetLastError() == ERROR_ACCESS_DENIED;
        if (!is_held || attempt == RENAME_ATTEMPTS) {
            return windows_cannot_write(path, error);
        }
        Sleep(RENAME_PAUSE_MILLISECONDS);
    }
    return true;
}

bool os_can_write_file(const char *path, Error *error) {
    if (os_is_stream(path)) {
        return true;
    }
    FileReplacement replacement = {0};
    if (!open_temporary(path, &replacement, error)) {
        return false;
    }
    fputc('\n', replacement.stream); /* a full disk still lets an empty file be made */
    const bool ok = close_stream(path, &replacement, error);
    DeleteFileW(widen(replacement.temporary).text);
    return ok;
}

bool os_write_file(const char *path, FileWriter write, const void *context, PipeDeadlines deadlines,
                   Error *error) {
    (void)deadlines; /* opening a pipe that has no reader fails at once here */
    FileReplacement replacement = {0};
    const bool in_place = os_is_stream(path);
    if (!(in_place
              ? attach_stream(path, open_handle(path, GENERIC_WRITE, OPEN_EXISTING, 0), &replacement, error)
              : open_temporary(path, &replacement, error))) {
        return false;
    }
    write(replacement.stream, context);
    const bool ok =
        close_stream(path, &replacement, error) && (in_place || rename_temporary(path, &replacement, error));
    if (!ok && !in_place) {
        DeleteFileW(widen(replacement.temporary).text);
    }
    return ok;
}

/* Only the last directory can fail the call: a leading drive or server cannot be made, and need not be. */
static bool make_directories(const char *path) {
    WideText wide = widen(path);
    for (wchar_t *at = wide.text; *at != L'\0'; at++) {
        const wchar_t kept = *at;
        if (kept == L'/' || kept == L'\\') {
            *at = L'\0';
            CreateDirectoryW(wide.text, NULL);
            *at = kept;
        }
    }
    return os_is_directory(path) || CreateDirectoryW(wide.text, NULL);
}

bool os_make_parents(const char *path, Error *error) {
    char directory[PATH_BYTES];
    if (!os_format_path(directory, "%.*s", (int)(os_file_name(path) - path), path)) {
        return cannot_write(path, strerror(errno), error);
    }
    return directory[0] == '\0' || make_directories(directory) || windows_cannot_write(path, error);
}

static bool have_same_bytes(const wchar_t *one, const wchar_t *other) {
    FILE *const files[] = {_wfopen(one, L"rb"), _wfopen(other, L"rb")};
    bool same = files[0] != NULL && files[1] != NULL;
    char blocks[2][16 * KIB];
    for (size_t length = 1; same && length > 0;) {
        length = fread(blocks[0], 1, sizeof blocks[0], files[0]);
        same = fread(blocks[1], 1, sizeof blocks[1], files[1]) == length &&
               memcmp(blocks[0], blocks[1], length) == 0;
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] != NULL) {
            fclose(files[i]);
        }
    }
    return same;
}

/* A symbolic link needs a privilege, so this makes a hard link, or a copy where the volumes allow no link. */
bool os_link_to_self(const char *directory, const char *name, Error *error) {
    if (!make_directories(directory)) {
        return windows_cannot_write(directory, error);
    }
    char path[PATH_BYTES];
    if (!os_format_path(path, "%s\\%s%s", directory, name, os_program_suffix)) {
        return cannot_write(directory, strerror(errno), error);
    }
    const WideText self = own_program();
    const WideText link = widen(path);
    if (os_exists(path)) {
        return have_same_bytes(self.text, link.text) ||
               FAIL(error, CAUSE_INVALID, "'%s' is something else, and was left alone", path);
    }
    return CreateHardLinkW(link.text, self.text, NULL) || CopyFileW(self.text, link.text, TRUE) ||
           windows_cannot_write(path, error);
}

bool os_read_kernel_log(const char *path, LineReader read_line, void *context) {
    (void)path;
    (void)read_line;
    (void)context;
    errno = ENOENT;
    return false;
}
