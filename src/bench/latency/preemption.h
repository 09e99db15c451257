/* Noticing that another process or a hypervisor took the core while a row was measured. */
#pragma once

#include "bench/latency/probe.h"
#include "os/system.h"

typedef struct {
    int32_t cpu;
    double start;
    Interference before;
} PreemptionWatch;

/* For the calling thread, on core 0. */
PreemptionWatch preemption_watch(const Topology *topology);

/* Adds the context switches and the steal time since `watch` to the result, if they are enough to matter. */
void preemption_report(const PreemptionWatch *watch, Probe *probe);
