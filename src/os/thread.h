/* The system's mutex and wake-up primitives, which the latency ladder times. */
#pragma once

#include "util/util.h"

/* Opaque, but of known size, so that a caller can choose its cache line. */
typedef union {
    uint64_t storage[6];
    void *handle;
} Mutex, WakeEvent;

extern const char os_mutex_name[];

/* A mutex needs no freeing. */
void os_mutex_init(Mutex *mutex);
void os_mutex_lock(Mutex *mutex);
void os_mutex_unlock(Mutex *mutex);

bool os_wake_event_open(WakeEvent *event);
void os_wake_event_close(WakeEvent *event);
/* Sleeps in the kernel, unless the event has already been signalled. */
void os_wake_event_wait(WakeEvent *event);
void os_wake_event_signal(WakeEvent *event);
