#include "bench/latency/preemption.h"

#include "inventory/topology.h"

#include <inttypes.h>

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
