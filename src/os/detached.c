#include "os/detached.h"

#include <pthread.h>

/* Detached from the start: on Windows, pthread_detach races with a thread that is just ending. */
bool os_run_detached(void *(*run)(void *context), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    const bool started = pthread_create(&thread, &attributes, run, context) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
