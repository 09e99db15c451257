#include "os/directory.h"

#include "os/windows/win32.h"

bool os_is_directory(const char *path) {
    const WideText wide = widen(path);
    const DWORD attributes = GetFileAttributesW(wide.text);
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

bool os_list_files(const char *directory, TextList *names, Error *error) {
    char text[PATH_BYTES];
    if (!os_format_path(text, "%s\\*", directory)) {
        return FAIL(error, CAUSE_INVALID, "%s", describe_failure(ERROR_FILENAME_EXCED_RANGE).text);
    }
    const WideText pattern = widen(text);
    WIN32_FIND_DATAW entry;
    HANDLE listing = FindFirstFileW(pattern.text, &entry);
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
