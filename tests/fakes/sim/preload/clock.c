/* Makes CLOCK_MONOTONIC follow the virtual clock in a process that has started CUDA. */
#include "preload/hooks.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <time.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

typedef int ClockFunction(clockid_t, struct timespec *);

/* Zero while the clock is real. */
static _Atomic uint64_t virtual_now;

static int real_clock(clockid_t clock, struct timespec *now) {
    static ClockFunction *_Atomic next;
    if (next == NULL) {
        next = __extension__(ClockFunction *) dlsym(RTLD_NEXT, "clock_gettime");
    }
    return next(clock, now);
}

void sim_clock_set(uint64_t nanoseconds) {
    static uint64_t origin;
    if (origin == 0) {
        struct timespec now;
        real_clock(CLOCK_MONOTONIC, &now);
        origin = (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
    }
    virtual_now = origin + nanoseconds;
}

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now) {
    const uint64_t nanoseconds = virtual_now;
    if (clock != CLOCK_MONOTONIC || nanoseconds == 0) {
        return real_clock(clock, now);
    }
    now->tv_sec = (time_t)(nanoseconds / NANOSECONDS_PER_SECOND);
    now->tv_nsec = (long)(nanoseconds % NANOSECONDS_PER_SECOND);
    return 0;
}
