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

bool os_wake_event_open(WakeEvent *event) {
    event->handle = CreateEventW(NULL, FALSE, FALSE, NULL);
    return event->handle != NULL;
}

void os_wake_event_close(WakeEvent *event) {
    CloseHandle(event->handle);
}

void os_wake_event_wait(WakeEvent *event) {
    WaitForSingleObject(event->handle, INFINITE);
}

void os_wake_event_signal(WakeEvent *event) {
    SetEvent(event->handle);
}
