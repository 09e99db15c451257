#include "bench/latency/timing.h"

#include "bench/latency/chains.h"

#include <inttypes.h>
#include <math.h>

/* A batch's length. Most batches fall between interrupts, and a clock that ticks every 100 ns suffices. */
#define LEAST_NS 50e3
#define LEAST_CLOCK_READS 1000
/* A calibration run takes about 0.1 ms: many ticks of the clock, but short enough to miss most interrupts. */
#define CALIBRATION_LAPS 5000
#define CALIBRATION_READS 32
/* The fastest run is used, since a disturbance only adds time. */
#define CALIBRATION_RUNS 10

double cycle_ns(void) {
    double fastest = INFINITY;
    for (uint32_t run = 0; run < CALIBRATION_RUNS; run++) {
        const double start = os_now();
        chain_integer_add(CALIBRATION_LAPS);
        fastest = fmin(fastest, os_now() - start);
    }
    return (fastest * GIGA - clock_read_ns()) / (CALIBRATION_LAPS * CHAIN_LAP_STEPS);
}

double clock_read_ns(void) {
    double fastest = INFINITY;
    for (uint32_t run = 0; run < CALIBRATION_RUNS; run++) {
        const double start = os_now();
        for (uint32_t read = 1; read < CALIBRATION_READS; read++) {
            os_now();
        }
        fastest = fmin(fastest, os_now() - start);
    }
    return fastest * GIGA / CALIBRATION_READS;
}

static double time_ns(BatchWork work, void *context, uint64_t laps) {
    const double start = os_now();
    work(context, laps);
    return (os_now() - start) * GIGA;
}

void batch_sample(Probe *probe, BatchWork work, void *context, uint32_t lap_steps) {
    const double clock = clock_read_ns();
    const double wanted = fmax(LEAST_NS, LEAST_CLOCK_READS * clock);
    uint64_t laps = 1;
    /* Each length is timed twice, so that a cold start or an interrupt does not end the search. */
    while (fmin(time_ns(work, context, laps), time_ns(work, context, laps)) < wanted) {
        laps *= 2;
    }
    const double cycle_before = cycle_ns();
    const double deadline = os_now() + BATCH_PASS_SECONDS;
    while (probe_wants_more(probe, BATCH_LEAST_SAMPLES, deadline)) {
        probe_add_sample(probe, (time_ns(work, context, laps) - clock) / (double)(laps * lap_steps));
    }
    probe->cycle_ns = (cycle_before + cycle_ns()) / 2;
}

/* An idle system's background work stays below these; a process that competes for the core does not. */
#define SWITCHES_MIN 5
#define SWITCHES_PER_SECOND 50
#define STOLEN_MIN_SECONDS 0.015 /* more than one step of the count */
#define STOLEN_SHARE 0.05

PreemptionWatch preemption_watch(const Topology *topology) {
    const int32_t cpu = core_confirm(topology, 0);
    return (PreemptionWatch){.cpu = cpu, .start = os_now(), .before = os_interference(cpu)};
}

void preemption_report(const PreemptionWatch *watch, Probe *probe) {
    const double seconds = os_now() - watch->start;
    const Interference after = os_interference(watch->cpu);
    const uint64_t switches = after.switches - watch->before.switches;
    const double stolen = after.stolen_seconds - watch->before.stolen_seconds;
    if ((double)switches >= MAX(SWITCHES_MIN, SWITCHES_PER_SECOND * seconds)) {
        probe->result->involuntary_switches = switches;
        probe_add_detail(probe, "disturbed by %" PRIu64 " involuntary switches", switches);
    }
    if (stolen >= MAX(STOLEN_MIN_SECONDS, STOLEN_SHARE * seconds)) {
        probe->result->steal_seconds = stolen;
        probe_add_detail(probe, "disturbed by %.0f ms of steal time", stolen * 1000);
    }
}
