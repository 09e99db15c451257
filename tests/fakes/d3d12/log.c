/* Appends to $BUSMETER_D3D12_LOG a line at a time, so that a process which is killed loses nothing. */
#include "standin.h"

#include <stdarg.h>

/* A rule that is broken by every copy would otherwise take minutes to log. */
#define VIOLATIONS_MAX 50

void log_line(const char *format, ...) {
    const wchar_t *const path = _wgetenv(L"BUSMETER_D3D12_LOG");
    FILE *const file = path != NULL ? _wfopen(path, L"ab") : NULL;
    if (file == NULL) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}

bool rule(bool holds, const char *broken) {
    static LONG violations;
    if (!holds && InterlockedIncrement(&violations) <= VIOLATIONS_MAX) {
        log_line("violation %s", broken);
    }
    return holds;
}
