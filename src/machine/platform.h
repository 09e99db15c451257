/* The machine around the GPUs. */
#ifndef BUSMETER_MACHINE_PLATFORM_H
#define BUSMETER_MACHINE_PLATFORM_H

#include "machine/topology.h"
#include "report/report.h"

/* Fills in the report's host: system, CPU, caches and NUMA nodes. */
void platform_describe(const Topology *topology, Report *report);

#endif
