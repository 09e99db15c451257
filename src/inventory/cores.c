/* Where a core sits among caches and sockets, and whether a thread really runs on it. */
#include "inventory/topology.h"

#include <hwloc.h>

static const struct hwloc_obj *ancestor(const Topology *topology, uint32_t core, hwloc_obj_type_t type) {
    hwloc_obj_t found = topology_find_core(topology, core);
    /* Start from the core's first CPU, since a cache may be listed below a core as well as above it. */
    while (found != NULL && found->first_child != NULL) {
        found = found->first_child;
    }
    return found != NULL ? hwloc_get_ancestor_obj_by_type(topology->hwloc, type, found) : NULL;
}

uint64_t core_cache_bytes(const Topology *topology, uint32_t core, uint32_t level) {
    static const hwloc_obj_type_t types[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE};
    const struct hwloc_obj *const cache = ancestor(topology, core, types[level - 1]);
    return cache != NULL ? cache->attr->cache.size : 0;
}

Distance core_distance(const Topology *topology, uint32_t core, uint32_t other) {
    if (ancestor(topology, core, HWLOC_OBJ_PACKAGE) != ancestor(topology, other, HWLOC_OBJ_PACKAGE)) {
        return DISTANCE_OTHER_SOCKET;
    }
    if (ancestor(topology, core, HWLOC_OBJ_L3CACHE) != ancestor(topology, other, HWLOC_OBJ_L3CACHE)) {
        return DISTANCE_SAME_SOCKET;
    }
    const struct hwloc_obj *const l2 = ancestor(topology, core, HWLOC_OBJ_L2CACHE);
    return l2 != NULL && l2 == ancestor(topology, other, HWLOC_OBJ_L2CACHE) ? DISTANCE_SAME_L2
                                                                            : DISTANCE_SAME_L3;
}

bool core_is_far_from_node(const Topology *topology, uint32_t core, int32_t node) {
    const struct hwloc_obj *const socket = ancestor(topology, core, HWLOC_OBJ_PACKAGE);
    const struct hwloc_obj *const found =
        socket != NULL ? hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)node) : NULL;
    return found != NULL && !hwloc_bitmap_iszero(found->cpuset) &&
           !hwloc_bitmap_intersects(found->cpuset, socket->cpuset);
}

static bool is_within(hwloc_const_cpuset_t cpus, const struct hwloc_obj *core) {
    return !hwloc_bitmap_iszero(cpus) && hwloc_bitmap_isincluded(cpus, core->cpuset);
}

int32_t core_confirm(const Topology *topology, uint32_t core) {
    const struct hwloc_obj *const found = topology_find_core(topology, core);
    if (found == NULL) {
        return NO_CPU;
    }
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    const bool confirmed = hwloc_get_cpubind(topology->hwloc, cpus, HWLOC_CPUBIND_THREAD) == 0 &&
                           is_within(cpus, found) &&
                           hwloc_get_last_cpu_location(topology->hwloc, cpus, HWLOC_CPUBIND_THREAD) == 0 &&
                           is_within(cpus, found);
    const int32_t cpu = confirmed ? hwloc_bitmap_first(cpus) : NO_CPU;
    hwloc_bitmap_free(cpus);
    return cpu;
}
