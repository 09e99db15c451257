/* The standard streams, the console, and Ctrl-C. */
#include "os/system.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <winternl.h>

/* Wrappers forward a Ctrl-C that the console has already sent, so a second one ends the program only if it
 * comes this much later. */
#define SECOND_INTERRUPT_MILLISECONDS 1000
/* Ample for a peek that is not blocked, and short beside a check. */
#define PEEK_MILLISECONDS 100
#define PIPE_IS_CLOSING 4 /* FILE_PIPE_CLOSING_STATE, which only the driver kit declares */

typedef struct {
    HANDLE handle;
    DWORD old_mode;
    bool takes_escapes;
} ConsoleState;

static ConsoleState consoles[CONSOLE_ERROR + 1];
static UINT old_code_page; /* 0 if it was not changed */
static atomic_bool catches_interrupts;
static atomic_ullong interrupted_at;

/* The console outlives the program, and the shell expects it as it was. */
static void restore_console(void) {
    /* In reverse order, since both streams may share one console. */
    for (size_t i = COUNT_OF(consoles); i-- > 0;) {
        if (consoles[i].takes_escapes) {
            SetConsoleMode(consoles[i].handle, consoles[i].old_mode);
        }
    }
    if (old_code_page != 0) {
        SetConsoleOutputCP(old_code_page);
    }
}

static void leave_console(void) {
    fflush(stdout);
    restore_console();
}

/* Runs on a thread of its own. Returning FALSE ends the program. */
static BOOL WINAPI note_event(DWORD event) {
    const ULONGLONG now = GetTickCount64();
    ULONGLONG first = 0;
    if (!catches_interrupts || (!atomic_compare_exchange_strong(&interrupted_at, &first, now) &&
                                now > first + SECOND_INTERRUPT_MILLISECONDS)) {
        restore_console();
        return FALSE;
    }
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
        /* The window is closing. Windows ends the program when this returns, or after some seconds. */
        Sleep(INFINITE);
    }
    return TRUE;
}

void console_init(void) {
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    /* By default the C library does not buffer stdout on a console, and does buffer stderr on a pipe. */
    setvbuf(stdout, NULL, _IOFBF, 64 * KIB);
    setvbuf(stderr, NULL, _IONBF, 0);

    bool has_console = false;
    for (Console console = CONSOLE_OUTPUT; console <= CONSOLE_ERROR; console++) {
        ConsoleState *const state = &consoles[console];
        state->handle = GetStdHandle(console == CONSOLE_OUTPUT ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
        if (GetConsoleMode(state->handle, &state->old_mode)) {
            has_console = true;
            state->takes_escapes = SetConsoleMode(state->handle, state->old_mode | ENABLE_PROCESSED_OUTPUT |
                                                                     ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        }
    }
    if (has_console) {
        old_code_page = GetConsoleOutputCP();
        SetConsoleOutputCP(CP_UTF8);
    }
    atexit(leave_console);
    SetConsoleCtrlHandler(note_event, TRUE);
}

void os_catch_interrupts(void) {
    catches_interrupts = true;
}

bool os_interrupted(void) {
    return interrupted_at != 0;
}

void os_resume_interrupt(void) {
    if (os_interrupted()) {
        exit((int)STATUS_CONTROL_C_EXIT);
    }
}

uint32_t os_terminal_width(Console console) {
    CONSOLE_SCREEN_BUFFER_INFO info;
    return consoles[console].takes_escapes && GetConsoleScreenBufferInfo(consoles[console].handle, &info)
               ? (uint32_t)(info.srWindow.Right - info.srWindow.Left + 1)
               : 0;
}

bool os_locale_is_utf8(void) {
    /* A shell decodes a pipe by the original code page, not by the one that console_init sets. */
    return consoles[CONSOLE_OUTPUT].takes_escapes ||
           (old_code_page != 0 ? old_code_page : GetConsoleOutputCP()) == CP_UTF8;
}

static DWORD WINAPI peek_at_input(void *input) {
    const DWORD type = GetFileType(input);
    DWORD unread = 0;
    LARGE_INTEGER size;
    LARGE_INTEGER offset;
    return type == FILE_TYPE_PIPE
               ? PeekNamedPipe(input, NULL, 0, NULL, &unread, NULL) && unread > 0
               : type == FILE_TYPE_DISK && GetFileSizeEx(input, &size) &&
                     SetFilePointerEx(input, (LARGE_INTEGER){.QuadPart = 0}, &offset, FILE_CURRENT) &&
                     offset.QuadPart < size.QuadPart;
}

/* A peek waits behind another process's read of the same pipe, so it gets a thread that can be left behind.
 */
bool os_input_has_data(void) {
    HANDLE thread = CreateThread(NULL, 0, peek_at_input, GetStdHandle(STD_INPUT_HANDLE), 0, NULL);
    if (thread == NULL) {
        return false;
    }
    DWORD has_data = 0;
    const bool has_ended = WaitForSingleObject(thread, PEEK_MILLISECONDS) == WAIT_OBJECT_0 &&
                           GetExitCodeThread(thread, &has_data);
    CloseHandle(thread);
    return has_ended && has_data != 0;
}

bool os_output_is_abandoned(void) {
    HANDLE output = consoles[CONSOLE_OUTPUT].handle;
    IO_STATUS_BLOCK status;
    FILE_PIPE_LOCAL_INFORMATION pipe;
    return GetFileType(output) == FILE_TYPE_PIPE &&
           NT_SUCCESS(
               NtQueryInformationFile(output, &status, &pipe, sizeof pipe, FilePipeLocalInformation)) &&
           pipe.NamedPipeState == PIPE_IS_CLOSING;
}

bool os_write_found_no_reader(void) {
    /* The C library turns the last two into EINVAL. */
    return errno == EPIPE || _doserrno == ERROR_NO_DATA || _doserrno == ERROR_PIPE_NOT_CONNECTED;
}

void os_send_lines_at_once(void) {
    setvbuf(stdout, NULL, _IONBF, 0); /* _IOLBF buffers fully here */
}
