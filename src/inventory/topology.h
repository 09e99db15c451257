/* Cores, caches and NUMA nodes, and placing threads and memory on them. All of it keeps within what the
 * process was given by its cpuset, its affinity and its memory policy. */
#pragma once

#include "model/path.h"

typedef struct {
    uint32_t cores;
    uint64_t cache_bytes;       /* one last-level cache */
    uint64_t total_cache_bytes; /* all last-level caches of those cores */
    uint32_t node_count;
    int32_t nodes[NODE_MAX];     /* those whose memory may be used */
    bool has_our_cpus[NODE_MAX]; /* by the same index */
    int32_t home_node;           /* of the first core; NO_NODE where there is no choice to make */
    bool inherits_policy;        /* the process started with a memory policy, such as numactl's */
} CpuLayout;

typedef struct {
    /* Declared by struct tag, since hwloc.h would bring windows.h and its macros to every file. */
    struct hwloc_topology *hwloc; /* NULL if it could not be read */
    struct hwloc_bitmap_s *cpus;
    CpuLayout layout;
} Topology;

void topology_load(Topology *topology);
void topology_free(Topology *topology);

bool cpu_layout_has_node(const CpuLayout *layout, int32_t node);

/* Cores are numbered among those that the process was given. NULL if there is no such core. */
struct hwloc_obj *topology_find_core(const Topology *topology, uint32_t core);

/* These affect the calling thread. Where the system refuses, they do nothing; NO_NODE undoes them. */
void topology_pin_to_core(const Topology *topology, uint32_t core);
void topology_run_near(const Topology *topology, int32_t node);
void topology_allocate_on(const Topology *topology, int32_t node);

/* Binds untouched pages to a node, whichever thread touches them later. */
void topology_place(const Topology *topology, void *memory, uint64_t bytes, int32_t node);

/* The node that holds most of the pages, or NO_NODE if the system will not say. */
int32_t topology_locate(const Topology *topology, const uint8_t *memory, uint64_t bytes);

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
