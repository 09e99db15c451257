/* The system's own means for one thread to wait for another, which the latency ladder times. */
#pragma once

#include "util/util.h"

/* Opaque, but of known size, so that a caller can choose its cache line. */
typedef struct {
    uint64_t storage[6];
} Mutex, Bell;

extern const char os_mutex_name[];

/* It holds nothing that needs freeing. */
void os_mutex_init(Mutex *mutex);
void os_mutex_lock(Mutex *mutex);
void os_mutex_unlock(Mutex *mutex);

bool os_bell_open(Bell *bell);
void os_bell_close(Bell *bell);
/* Sleeps in the kernel, unless a ring is already waiting. */
void os_bell_wait(Bell *bell);
void os_bell_ring(Bell *bell);
