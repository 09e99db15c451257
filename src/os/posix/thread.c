#include "os/thread.h"

#include <pthread.h>
#include <semaphore.h>

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(Mutex), "Mutex is too small");
_Static_assert(sizeof(sem_t) <= sizeof(WakeEvent), "WakeEvent is too small");

const char os_mutex_name[] = "pthread mutex";

void os_mutex_init(Mutex *mutex) {
    pthread_mutex_init((pthread_mutex_t *)mutex, NULL);
}

void os_mutex_lock(Mutex *mutex) {
    pthread_mutex_lock((pthread_mutex_t *)mutex);
}

void os_mutex_unlock(Mutex *mutex) {
    pthread_mutex_unlock((pthread_mutex_t *)mutex);
}

bool os_wake_event_open(WakeEvent *event) {
    return sem_init((sem_t *)event, 0, 0) == 0;
}

void os_wake_event_close(WakeEvent *event) {
    sem_destroy((sem_t *)event);
}

void os_wake_event_wait(WakeEvent *event) {
    while (sem_wait((sem_t *)event) != 0) {
    }
}

void os_wake_event_signal(WakeEvent *event) {
    sem_post((sem_t *)event);
}
