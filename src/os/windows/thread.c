#include "os/thread.h"

#include "os/windows/win32.h"

const char os_mutex_name[] = "SRW lock";

void os_mutex_init(Mutex *mutex) {
    InitializeSRWLock((SRWLOCK *)mutex);
}

void os_mutex_lock(Mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void os_mutex_unlock(Mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

static HANDLE *handle_of(WakeEvent *event) {
    return (HANDLE *)event;
}

bool os_wake_event_open(WakeEvent *event) {
    *handle_of(event) = CreateEventW(NULL, FALSE, FALSE, NULL);
    return *handle_of(event) != NULL;
}

void os_wake_event_close(WakeEvent *event) {
    CloseHandle(*handle_of(event));
}

void os_wake_event_wait(WakeEvent *event) {
    WaitForSingleObject(*handle_of(event), INFINITE);
}

void os_wake_event_signal(WakeEvent *event) {
    SetEvent(*handle_of(event));
}
