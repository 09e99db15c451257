/* Running counts of what has taken a CPU away from the calling thread. */
#pragma once

#include "util/util.h"

/* Zero where the system does not count. */
typedef struct {
    uint64_t switches;     /* involuntary ones, of this thread */
    double stolen_seconds; /* from that CPU by a hypervisor, in steps of 10 ms */
} Interference;

Interference os_interference(int32_t cpu);
