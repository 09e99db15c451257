#include "os/process.h"

#include "os/system.h"
#include "os/windows/win32.h"

#include <stdlib.h>

/* A killed process first waits for its driver to let go. One that takes longer is stuck in the kernel. */
#define KILL_PATIENCE_SECONDS 3.0
#define REAP_INTERVAL_MILLISECONDS 10
/* As much as a socket holds on Linux, so that a writer seldom waits. */
#define PIPE_BYTES (256 * KIB)
#define KILLED_EXIT_CODE ERROR_PROCESS_ABORTED
#ifndef PROC_THREAD_ATTRIBUTE_JOB_LIST
#define PROC_THREAD_ATTRIBUTE_JOB_LIST ProcThreadAttributeValue(13, FALSE, TRUE, FALSE)
#endif

/* The parent's end of a named pipe: an anonymous one cannot be read with a time limit. */
typedef struct {
    HANDLE handle;
    OVERLAPPED operation;
    bool started, ended;
} Pipe;

/* The child talks over its standard input, since drivers print to standard output. */
struct Child {
    HANDLE job, process;
    Pipe channel, log;
    LogSink sink;
};

static void close_handle(HANDLE *handle) {
    if (*handle != NULL && *handle != INVALID_HANDLE_VALUE) {
        CloseHandle(*handle);
    }
    *handle = NULL;
}

/* The pipe has one instance, and this takes both its ends: nobody else can be on it. */
static bool open_pipe(Pipe *pipe, HANDLE *childs_end) {
    static uint32_t serial;
    const Label name =
        label("\\\\.\\pipe\\busmeter-%lu-%llu-%u", GetCurrentProcessId(), GetTickCount64(), serial++);
    pipe->operation.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    pipe->handle =
        CreateNamedPipeA(name.text, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                         PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_BYTES, PIPE_BYTES, 0, NULL);
    if (pipe->operation.hEvent == NULL || pipe->handle == INVALID_HANDLE_VALUE) {
        return false;
    }
    SECURITY_ATTRIBUTES inherited = {.nLength = sizeof inherited, .bInheritHandle = TRUE};
    *childs_end = CreateFileA(name.text, GENERIC_READ | GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, NULL);
    return *childs_end != INVALID_HANDLE_VALUE;
}

static void close_pipe(Pipe *pipe) {
    close_handle(&pipe->handle);
    close_handle(&pipe->operation.hEvent);
}

/* Only this process holds the job, so the child dies with it, however that ends. */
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

/* The child is born into its job, and inherits `ends`, the channel and the log, and nothing else. */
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
        error_set(error, CAUSE_NO_ROOM, "cannot start a worker process: %s", describe_failure(failure).text);
        return NULL;
    }
    return child;
}

bool os_child_write(Child *child, const void *data, size_t size) {
    Pipe *const pipe = &child->channel;
    DWORD written = 0;
    return (WriteFile(pipe->handle, data, (DWORD)size, NULL, &pipe->operation) ||
            GetLastError() == ERROR_IO_PENDING) &&
           GetOverlappedResult(pipe->handle, &pipe->operation, &written, TRUE) && written == size;
}

static void start_reading(Pipe *pipe, void *data, size_t size) {
    pipe->started = !pipe->ended && (ReadFile(pipe->handle, data, (DWORD)size, NULL, &pipe->operation) ||
                                     GetLastError() == ERROR_IO_PENDING);
    pipe->ended = !pipe->started;
}

/* Returns the bytes that have arrived. A read that is called off has taken none. */
static DWORD stop_reading(Pipe *pipe) {
    DWORD length = 0;
    if (pipe->started) {
        CancelIoEx(pipe->handle, &pipe->operation);
        pipe->ended = !GetOverlappedResult(pipe->handle, &pipe->operation, &length, TRUE) &&
                      GetLastError() != ERROR_OPERATION_ABORTED;
    }
    return length;
}

/* Waits for `event`, or for something in the log, which it passes on. Returns whether there was any. */
static bool forward_log(Child *child, HANDLE event, DWORD milliseconds) {
    char text[4096];
    start_reading(&child->log, text, sizeof text);
    const HANDLE events[] = {event, child->log.operation.hEvent};
    WaitForMultipleObjects(child->log.started ? 2 : 1, events, FALSE, milliseconds);
    const DWORD length = stop_reading(&child->log);
    if (length > 0 && child->sink != NULL) {
        child->sink(text, length);
    }
    return length > 0;
}

int64_t os_child_read(Child *child, void *data, size_t size, double seconds) {
    start_reading(&child->channel, data, size);
    if (child->channel.started) {
        forward_log(child, child->channel.operation.hEvent, (DWORD)(seconds * 1000) + 1);
    }
    const DWORD length = stop_reading(&child->channel);
    return child->channel.ended ? CHILD_ENDED : (int64_t)length;
}

static bool reap(Child *child, double seconds) {
    const double deadline = os_now() + seconds;
    while (WaitForSingleObject(child->process, 0) != WAIT_OBJECT_0) {
        if (os_now() >= deadline) {
            return false;
        }
        forward_log(child, child->process, REAP_INTERVAL_MILLISECONDS);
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

void os_dismiss_child(Child *child) {
    close_pipe(&child->channel);
}

Label os_end_child(Child *child, double seconds) {
    os_dismiss_child(child);
    DWORD code = 0;
    Label ending = label("stuck in the kernel");
    if ((reap(child, seconds) ||
         (TerminateJobObject(child->job, KILLED_EXIT_CODE) && reap(child, KILL_PATIENCE_SECONDS))) &&
        GetExitCodeProcess(child->process, &code)) {
        ending = describe_exit(code);
        while (forward_log(child, child->process, 0)) {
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
