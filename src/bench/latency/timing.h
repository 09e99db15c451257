/* Timing work that is far shorter than a reading of the clock, and noticing what disturbed it. */
#pragma once

#include "bench/latency/probe.h"

/* The length of one pass. It gives hundreds of samples, and three passes of a dozen rows take under 1 s. */
#define BATCH_PASS_SECONDS 0.02
/* Three passes then give enough samples for an interval, however slow the machine. */
#define BATCH_LEAST_SAMPLES 4

/* The calling core's present cycle time. Takes about 1 ms. */
double cycle_ns(void);
/* What one call of os_now adds to a timed span. Takes a few hundred such calls. */
double clock_read_ns(void);

typedef void (*BatchWork)(void *context, uint64_t laps);

/* Times batches of laps, and adds the time of one step as each sample. Also sets the cycle time. */
void batch_sample(Probe *probe, BatchWork work, void *context, uint32_t lap_steps);

typedef struct {
    int32_t cpu;
    double start;
    Interference before;
} PreemptionWatch;

/* Starts to watch for another process or a hypervisor taking core 0 from the calling thread. */
PreemptionWatch preemption_watch(const Topology *topology);

/* Adds the context switches and the steal time since `watch` to the result, if they are enough to matter. */
void preemption_report(const PreemptionWatch *watch, Probe *probe);
