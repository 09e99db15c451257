/* Describes the machine around the GPUs, and finds its CUDA toolkit. */
#pragma once

#include "inventory/sysfs.h"
#include "inventory/topology.h"
#include "model/host.h"

/* Fills in the name, system, CPU, caches, NUMA nodes and toolkit. */
void platform_describe(const Topology *topology, HostInfo *host);

/* The library that kernels need to launch kernels, from a CUDA toolkit; empty if there is none. */
SystemPath platform_find_device_runtime(void);
