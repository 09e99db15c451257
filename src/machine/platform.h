/* The machine around the GPUs. */
#ifndef BUSMETER_MACHINE_PLATFORM_H
#define BUSMETER_MACHINE_PLATFORM_H

#include "machine/sysfs.h"
#include "machine/topology.h"
#include "report/report.h"

/* Fills in the report's host: system, CPU, caches and NUMA nodes. */
void platform_describe(const Topology *topology, Report *report);

/* The library that kernels need to launch kernels, from a CUDA toolkit; empty if there is none. */
SystemPath platform_find_device_runtime(void);

#endif
