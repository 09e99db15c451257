/* Where a core sits among caches and sockets, and whether a thread really runs on it. */
#pragma once

#include "inventory/topology.h"

#define NO_CPU (-1)

typedef enum {
    DISTANCE_SAME_L2,
    DISTANCE_SAME_L3, /* or on one socket, where no L3 is reported */
    DISTANCE_SAME_SOCKET,
    DISTANCE_OTHER_SOCKET
} Distance;

/* The size of the core's data cache at level 1, 2 or 3; 0 if the system does not report it. */
uint64_t core_cache_bytes(const Topology *topology, uint32_t core, uint32_t level);

Distance core_distance(const Topology *topology, uint32_t core, uint32_t other);

/* Whether that NUMA node belongs to another socket than the core's. */
bool core_is_far_from_node(const Topology *topology, uint32_t core, int32_t node);

/* The system's number for the CPU that the calling thread is on; NO_CPU unless the thread is both bound to
 * that core and running there. */
int32_t core_confirm(const Topology *topology, uint32_t core);
