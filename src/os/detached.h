/* Threads that nobody waits for. */
#ifndef BUSMETER_OS_DETACHED_H
#define BUSMETER_OS_DETACHED_H

#include "base/base.h"

/* False if the system has no thread to spare. */
bool os_run_detached(void *(*run)(void *context), void *context);

#endif
