#include "os/thread.h"

#include <pthread.h>
#include <semaphore.h>

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(Mutex), "Mutex is too small");
_Static_assert(sizeof(sem_t) <= sizeof(Bell), "Bell is too small");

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

bool os_bell_open(Bell *bell) {
    return sem_init((sem_t *)bell, 0, 0) == 0;
}

void os_bell_close(Bell *bell) {
    sem_destroy((sem_t *)bell);
}

void os_bell_wait(Bell *bell) {
    while (sem_wait((sem_t *)bell) != 0) {
    }
}

void os_bell_ring(Bell *bell) {
    sem_post((sem_t *)bell);
}
