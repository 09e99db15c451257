/* Telling the reader when something else had the core during a row. */
#pragma once

#include "bench/common/worker_context.h"
#include "os/interference.h"

typedef struct {
    int32_t cpu;
    double start;
    Interference before;
} RunLimits;

/* For the calling thread, on core 0. */
RunLimits disturbance_watch(const Topology *topology);

/* Adds to the outcome only what was enough to matter. */
void disturbance_note(const RunLimits *watch, Outcome *outcome);
