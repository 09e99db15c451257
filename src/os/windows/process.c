#include "os/process.h"

#include "os/system.h"
#include "os/windows/win32.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REAP_INTERVAL_MILLISECONDS 10
#define PEEK_INTERVAL_MILLISECONDS 1
/* As much as a socket holds on Linux, so that a writer seldom waits. */
#define PIPE_BYTES (256 * KIB)
#define KILLED_EXIT_CODE ERROR_PROCESS_ABORTED
#ifndef PROC_THREAD_ATTRIBUTE_JOB_LIST
#define PROC_THREAD_ATTRIBUTE_JOB_LIST ProcThreadAttributeValue(13, FALSE, TRUE, FALSE)
#endif

/* The parent's end of a named pipe: an anonymous one cannot be read with a time limit. Reads finish in a
 * completion routine, so one alertable sleep covers any number of pipes. WaitForMultipleObjects takes
 * only 64. */
typedef struct {
    OVERLAPPED read; /* first, so that the completion routine can find the pipe */
    OVERLAPPED write;
    HANDLE handle;
    bool reading, ended;
    DWORD length, taken; /* bytes in `buffer`, and how many of them have been handed on */
    char buffer[64 * KIB];
} ChildPipe;

/* The child talks over its standard input, since drivers print to standard output. */
struct Child {
    HANDLE job, process;
    ChildPipe channel, log;
    LogSink sink;
};

static void close_handle(HANDLE *handle) {
    if (*handle != NULL && *handle != INVALID_HANDLE_VALUE) {
        CloseHandle(*handle);
    }
    *handle = NULL;
}

/* The pipe has a single instance and both ends are opened here, so no other process can connect. */
static bool open_pipe(ChildPipe *pipe, HANDLE *child_end) {
    static uint32_t serial;
    const Label name =
        label("\\\\.\\pipe\\busmeter-%lu-%llu-%u", GetCurrentProcessId(), GetTickCount64(), serial++);
    pipe->write.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    pipe->handle =
        CreateNamedPipeA(name.text, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                         PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_BYTES, PIPE_BYTES, 0, NULL);
    if (pipe->write.hEvent == NULL || pipe->handle == INVALID_HANDLE_VALUE) {
        return false;
    }
    SECURITY_ATTRIBUTES inherited = {.nLength = sizeof inherited, .bInheritHandle = TRUE};
    *child_end = CreateFileA(name.text, GENERIC_READ | GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, NULL);
    return *child_end != INVALID_HANDLE_VALUE;
}

static void close_pipe(ChildPipe *pipe) {
    while (pipe->reading) {
        CancelIoEx(pipe->handle, &pipe->read);
        SleepEx(INFINITE, TRUE); /* the read owns the buffer until its completion routine has run */
    }
    close_handle(&pipe->handle);
    close_handle(&pipe->write.hEvent);
}

/* Only this process holds the job object, so the child dies with this process, even in a crash. */
static bool open_job(Child *child) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                                       JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION};
    child->job = CreateJobObjectW(NULL, NULL);
    return child->job != NULL &&
           SetInformationJobObject(child->job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

WideText own_program(void) {
    WideText path = {{0}};
    GetModuleFileNameW(NULL, path.text, COUNT_OF(path.text));
    return path;
}

/* The child starts inside its job object, and inherits only `ends`: the channel and the log. */
static DWORD spawn(Child *child, const char *flag, const char *value, HANDLE ends[2]) {
    SIZE_T bytes = 0;
    InitializeProcThreadAttributeList(NULL, 2, 0, &bytes);
    STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup,
                                              .dwFlags = STARTF_USESTDHANDLES,
                                              .hStdInput = ends[0],
                                              .hStdOutput = ends[1],
                                              .hStdError = ends[1]},
                              .lpAttributeList = allocate(bytes, 1)};
    InitializeProcThreadAttributeList(startup.lpAttributeList, 2, 0, &bytes);
    const WideText program = own_program();
    WideText command = widen(label("busmeter %s %s", flag, value).text);
    PROCESS_INFORMATION started = {0};
    /* Without a console, the child never sees Ctrl-C, not even while it starts. */
    const bool ok = UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                              ends, 2 * sizeof *ends, NULL, NULL) &&
                    UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_JOB_LIST,
                                              &child->job, sizeof child->job, NULL, NULL) &&
                    CreateProcessW(program.text, command.text, NULL, NULL, TRUE,
                                   DETACHED_PROCESS | EXTENDED_STARTUPINFO_PRESENT, NULL, NULL,
                                   &startup.StartupInfo, &started);
    const DWORD failure = ok ? ERROR_SUCCESS : GetLastError();
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    free(startup.lpAttributeList);
    close_handle(&started.hThread);
    child->process = started.hProcess;
    return failure;
}

static void free_child(Child *child) {
    close_pipe(&child->channel);
    close_pipe(&child->log);
    close_handle(&child->process);
    close_handle(&child->job);
    free(child);
}

Child *os_start_child(const char *flag, const char *value, LogSink log, Error *error) {
    Child *const child = allocate(1, sizeof *child);
    child->sink = log;
    HANDLE ends[2] = {NULL, NULL};
    const bool ready =
        open_job(child) && open_pipe(&child->channel, &ends[0]) && open_pipe(&child->log, &ends[1]);
    const DWORD failure = ready ? spawn(child, flag, value, ends) : GetLastError();
    close_handle(&ends[0]);
    close_handle(&ends[1]);
    if (child->process == NULL) {
        free_child(child);
        return FAIL_NULL(error, CAUSE_NO_WORKER, "cannot start a worker process: %s",
                         describe_failure(failure).text);
    }
    return child;
}

bool os_child_write(Child *child, const void *data, size_t size) {
    ChildPipe *const pipe = &child->channel;
    DWORD written = 0;
    return (WriteFile(pipe->handle, data, (DWORD)size, NULL, &pipe->write) ||
            GetLastError() == ERROR_IO_PENDING) &&
           GetOverlappedResult(pipe->handle, &pipe->write, &written, TRUE) && written == size;
}

static void WINAPI finish_read(DWORD failure, DWORD length, OVERLAPPED *read) {
    ChildPipe *const pipe = (ChildPipe *)read;
    pipe->reading = false;
    pipe->ended = failure != ERROR_SUCCESS;
    pipe->length = length;
    pipe->taken = 0;
}

/* Starts a read if the buffer is used up. */
static void start_read(ChildPipe *pipe) {
    if (!pipe->reading && !pipe->ended && pipe->taken == pipe->length) {
        pipe->reading = ReadFileEx(pipe->handle, pipe->buffer, sizeof pipe->buffer, &pipe->read, finish_read);
        pipe->ended = !pipe->reading;
    }
}

static int64_t read_pipe(ChildPipe *pipe, void *data, size_t size) {
    start_read(pipe);
    if (pipe->reading) {
        SleepEx(0, TRUE); /* runs the completion routines that are due */
    }
    const DWORD length = (DWORD)MIN(size, pipe->length - pipe->taken);
    memcpy(data, pipe->buffer + pipe->taken, length);
    pipe->taken += length;
    return length == 0 && pipe->ended ? CHILD_ENDED : (int64_t)length;
}

static bool forward_log(Child *child) {
    char text[sizeof child->log.buffer];
    const int64_t length = read_pipe(&child->log, text, sizeof text);
    if (length > 0 && child->sink != NULL) {
        child->sink(text, (size_t)length);
    }
    return length > 0;
}

bool os_wait_for_children(Child *const *children, size_t count, double seconds) {
    const double deadline = os_now() + seconds;
    for (;;) {
        for (size_t i = 0; i < count; i++) {
            start_read(&children[i]->channel);
            forward_log(children[i]);
        }
        SleepEx(0, TRUE);
        /* No completion routine runs between this pass and the sleep, so the sleep misses none. */
        bool has_log = false;
        for (size_t i = 0; i < count; i++) {
            if (!children[i]->channel.reading) {
                return true;
            }
            has_log = has_log || !(children[i]->log.reading || children[i]->log.ended);
        }
        const double milliseconds = ceil((deadline - os_now()) * 1000);
        if (milliseconds <= 0) {
            return false;
        }
        SleepEx(has_log ? 0 : (DWORD)MIN(milliseconds, INT32_MAX), TRUE);
    }
}

int64_t os_child_read(Child *child, void *data, size_t size) {
    return read_pipe(&child->channel, data, size);
}

static bool reap(Child *child, double seconds) {
    const double deadline = os_now() + seconds;
    while (WaitForSingleObject(child->process, 0) != WAIT_OBJECT_0) {
        if (os_now() >= deadline) {
            return false;
        }
        if (!forward_log(child)) {
            WaitForSingleObjectEx(child->process, REAP_INTERVAL_MILLISECONDS, TRUE);
        }
    }
    return true;
}

static Label describe_exit(DWORD code) {
    if (code == KILLED_EXIT_CODE) {
        return label("killed");
    }
    if (code == EXCEPTION_ACCESS_VIOLATION) {
        return label("access violation");
    }
    return code > INT32_MAX ? label("exception 0x%08lX", code) : label("exit code %lu", code);
}

bool os_child_is_stopped(const Child *child) {
    (void)child;
    return false;
}

void os_child_close_input(Child *child) {
    close_pipe(&child->channel);
}

Label os_end_child(Child *child, double seconds) {
    os_child_close_input(child);
    DWORD code = 0;
    Label ending = label("stuck in the kernel");
    if ((reap(child, seconds) ||
         (TerminateJobObject(child->job, KILLED_EXIT_CODE) && reap(child, CHILD_KILL_SECONDS))) &&
        GetExitCodeProcess(child->process, &code)) {
        ending = describe_exit(code);
        while (forward_log(child)) {
        }
    }
    free_child(child);
    return ending;
}

/* Error reporting would keep a crashed worker for so long that it seemed to hang. */
static LONG WINAPI die_at_once(EXCEPTION_POINTERS *crash) {
    TerminateProcess(GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

void os_become_child(void) {
    SetUnhandledExceptionFilter(die_at_once);
    /* A helper that a driver starts must not keep the channel open. */
    SetHandleInformation(GetStdHandle(STD_INPUT_HANDLE), HANDLE_FLAG_INHERIT, 0);
}

bool os_parent_write(const void *data, size_t size) {
    DWORD written = 0;
    return WriteFile(GetStdHandle(STD_INPUT_HANDLE), data, (DWORD)size, &written, NULL) && written == size;
}

/* Standard input is a synchronous pipe, which cannot be waited for with a time limit. */
bool os_parent_has_sent(double seconds) {
    const double deadline = os_now() + seconds;
    DWORD waiting = 0;
    while (PeekNamedPipe(GetStdHandle(STD_INPUT_HANDLE), NULL, 0, NULL, &waiting, NULL) && waiting == 0) {
        if (os_now() >= deadline) {
            return false;
        }
        Sleep(PEEK_INTERVAL_MILLISECONDS);
    }
    return true;
}

bool os_parent_read(void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        DWORD length = 0;
        if (!ReadFile(GetStdHandle(STD_INPUT_HANDLE), (char *)data + done, (DWORD)(size - done), &length,
                      NULL)) {
            return false;
        }
        done += length;
    }
    return true;
}
