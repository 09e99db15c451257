/* Text for and from Windows' calls, which take UTF-16. */
#include "os/system.h"
#include "os/windows/win32.h"

#include <stdlib.h>
#include <string.h>

WideText widen(const char *text) {
    WideText wide;
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide.text, COUNT_OF(wide.text)) == 0) {
        wide.text[0] = L'\0';
    }
    return wide;
}

void narrow(const wchar_t *wide, char *text, size_t size) {
    if (WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)size, NULL, NULL) == 0) {
        text[0] = '\0';
    }
}

Label trimmed_label(const char *text) {
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    return label("%.*s", (int)length, text);
}

Label narrow_label(const wchar_t *wide) {
    char text[3 * PATH_BYTES];
    narrow(wide, text, sizeof text);
    return trimmed_label(text);
}

Label unique_file_name(void) {
    /* The clock tells apart machines that share a folder. */
    LARGE_INTEGER ticks;
    QueryPerformanceCounter(&ticks);
    return label(".busmeter-%lx-%lx", GetCurrentProcessId(), ticks.LowPart);
}

Label describe_failure(DWORD code) {
    wchar_t wide[512];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, code, 0, wide, COUNT_OF(wide), NULL);
    while (length > 0 && wcschr(L" .\r\n", wide[length - 1]) != NULL) {
        length--;
    }
    wide[length] = L'\0';
    return length > 0 ? narrow_label(wide) : label("Windows error %lu", code);
}

char *os_decode_utf16(const char *text, size_t *length, Error *error) {
    const unsigned char *const bytes = (const unsigned char *)text;
    const size_t high = bytes[0] == 0xFF; /* the index of the high byte, by the byte order mark */
    const size_t count = *length / 2 - 1;
    wchar_t *const units = allocate(count, sizeof *units);
    for (size_t i = 0; i < count; i++) {
        units[i] = (wchar_t)(bytes[2 * i + 2 + high] << 8 | bytes[2 * i + 3 - high]);
    }
    const size_t room = 3 * count;
    char *const decoded = allocate(room + 1, 1);
    const int written =
        WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, units, (int)count, decoded, (int)room, NULL, NULL);
    free(units);
    if (*length % 2 != 0 || (written == 0 && count > 0)) {
        free(decoded);
        return FAIL_NULL(error, CAUSE_INVALID, "its UTF-16 is damaged or cut off");
    }
    *length = (size_t)written;
    return decoded;
}
