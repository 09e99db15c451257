/* What the Windows files share. Text is UTF-8 everywhere else, and UTF-16 only at the calls. */
#pragma once

#include "os/file.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

typedef struct {
    wchar_t text[PATH_BYTES];
} WideText;

/* Converts UTF-8 to UTF-16. Invalid or overlong text gives an empty result, which names no file. */
WideText widen(const char *text);

/* Converts UTF-16 to UTF-8. The result is empty if it does not fit. */
void narrow(const wchar_t *wide, char *text, size_t size);

/* These two drop trailing spaces. */
Label trimmed_label(const char *text);
Label narrow_label(const wchar_t *wide);

/* A name for a temporary file. */
Label unique_file_name(void);

/* The system's words for a code from GetLastError. */
Label describe_failure(DWORD code);

WideText own_program(void);

/* Sets up the standard streams and the console, which gets its settings back however the program ends. */
void console_init(void);
