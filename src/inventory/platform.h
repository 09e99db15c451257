/* The machine around the GPUs. */
#pragma once

#include "inventory/sysfs.h"
#include "inventory/topology.h"
#include "model/report.h"

/* Fills in the report's host: system, CPU, caches and NUMA nodes. */
void platform_describe(const Topology *topology, Report *report);

/* The library that kernels need to launch kernels, from a CUDA toolkit; empty if there is none. */
SystemPath platform_find_device_runtime(void);
