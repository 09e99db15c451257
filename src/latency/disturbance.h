/* Telling the reader when something else had the core during a row. */
#ifndef BUSMETER_LATENCY_DISTURBANCE_H
#define BUSMETER_LATENCY_DISTURBANCE_H

#include "lab/lab.h"
#include "os/interference.h"

typedef struct {
    int32_t cpu;
    double start;
    Interference before;
} Watch;

/* For the calling thread, on core 0. */
Watch disturbance_watch(const Topology *topology);

/* Adds to the outcome only what was enough to matter. */
void disturbance_note(const Watch *watch, Outcome *outcome);

#endif
