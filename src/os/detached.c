#include "os/detached.h"

#include <pthread.h>

bool os_run_detached(void *(*run)(void *context), void *context) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, context) != 0) {
        return false;
    }
    pthread_detach(thread);
    return true;
}
