/* What the Windows files share. Text is UTF-8 everywhere else, and UTF-16 only at the calls. */
#pragma once

#include "os/file.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

typedef struct {
    wchar_t text[PATH_BYTES];
} WideText;

/* Empty, which names no file, if it is too long or not UTF-8. */
WideText widen(const char *text);

/* Empty if it does not fit. */
void narrow(const wchar_t *wide, char *text, size_t size);

/* The system's words for a code from GetLastError. */
Label describe_failure(DWORD code);

WideText own_program(void);

/* Sets up the standard streams and the console, which gets its settings back however the program ends. */
void console_init(void);
