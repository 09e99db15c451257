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

static HANDLE *event_of(Bell *bell) {
    return (HANDLE *)bell;
}

bool os_bell_open(Bell *bell) {
    *event_of(bell) = CreateEventW(NULL, FALSE, FALSE, NULL);
    return *event_of(bell) != NULL;
}

void os_bell_close(Bell *bell) {
    CloseHandle(*event_of(bell));
}

void os_bell_wait(Bell *bell) {
    WaitForSingleObject(*event_of(bell), INFINITE);
}

void os_bell_ring(Bell *bell) {
    SetEvent(*event_of(bell));
}
