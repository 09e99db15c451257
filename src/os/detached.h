/* Threads that nobody waits for. */
#pragma once

#include "util/util.h"

/* False if the system has no thread to spare. */
bool os_run_detached(void *(*run)(void *context), void *context);
