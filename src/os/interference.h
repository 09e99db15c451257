/* Running counts of what has taken a CPU away from the calling thread. */
#pragma once

#include "util/util.h"

/* A field is zero where the system does not count it. */
typedef struct {
    uint64_t switches;     /* involuntary context switches of this thread */
    double stolen_seconds; /* taken from `cpu` by a hypervisor, in steps of 10 ms */
} Interference;

Interference os_interference(int32_t cpu);
