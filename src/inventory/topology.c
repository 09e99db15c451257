#include "inventory/topology.h"

#include "os/system.h"

#include <hwloc.h>
#include <string.h>

/* The pages that are sampled to locate a buffer. Asking about all of them takes milliseconds. */
#define LOCATION_PROBES 16

static void find_caches(Topology *topology) {
    static const hwloc_obj_type_t last_first[] = {HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE};
    CpuLayout *const layout = &topology->layout;
    for (size_t i = 0; i < COUNT_OF(last_first) && layout->cache_bytes == 0; i++) {
        hwloc_obj_t cache = NULL;
        while ((cache = hwloc_get_next_obj_covering_cpuset_by_type(topology->hwloc, topology->cpus,
                                                                   last_first[i], cache)) != NULL) {
            layout->cache_bytes = MAX(layout->cache_bytes, cache->attr->cache.size);
            layout->total_cache_bytes += cache->attr->cache.size;
        }
    }
}

static void find_nodes(Topology *topology) {
    CpuLayout *const layout = &topology->layout;
    hwloc_bitmap_t bound = hwloc_bitmap_alloc();
    hwloc_membind_policy_t policy = HWLOC_MEMBIND_DEFAULT;
    layout->inherits_policy = OS_HAS_MEMORY_POLICIES &&
                              hwloc_get_membind(topology->hwloc, bound, &policy,
                                                HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) == 0 &&
                              (policy == HWLOC_MEMBIND_BIND || policy == HWLOC_MEMBIND_INTERLEAVE);
    hwloc_bitmap_free(bound);

    const unsigned first_cpu = (unsigned)hwloc_bitmap_first(topology->cpus);
    hwloc_obj_t node = NULL;
    while ((node = hwloc_get_next_obj_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE, node)) != NULL) {
        /* Grace lists dozens of empty nodes, and its GPUs' memory as further ones. */
        const bool is_gpu_memory = node->subtype != NULL && strcmp(node->subtype, "GPUMemory") == 0;
        if (node->attr->numanode.local_memory == 0 || is_gpu_memory || layout->node_count == NODE_MAX) {
            continue;
        }
        layout->has_our_cpus[layout->node_count] = hwloc_bitmap_intersects(node->cpuset, topology->cpus);
        layout->nodes[layout->node_count++] = (int32_t)node->os_index;
        if (layout->home_node == NO_NODE && hwloc_bitmap_isset(node->cpuset, first_cpu)) {
            layout->home_node = (int32_t)node->os_index;
        }
    }
    if (layout->node_count < 2 || layout->inherits_policy) {
        layout->home_node = NO_NODE;
    }
}

static hwloc_obj_t next_core(const Topology *topology, hwloc_obj_t core) {
    const int depth = hwloc_get_type_or_below_depth(topology->hwloc, HWLOC_OBJ_CORE);
    return hwloc_get_next_obj_covering_cpuset_by_depth(topology->hwloc, topology->cpus, depth, core);
}

void topology_load(Topology *topology) {
    *topology = (Topology){.layout = {.cores = 1, .home_node = NO_NODE}};
    hwloc_topology_t hwloc = NULL;
    if (hwloc_topology_init(&hwloc) != 0) {
        return;
    }
    /* hwloc's x86 component runs on every CPU in turn, and finds nothing that the kernel does not report. */
    hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(hwloc) != 0) {
        hwloc_topology_destroy(hwloc);
        return;
    }
    topology->hwloc = hwloc;
    const hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(topology->hwloc);
    topology->cpus = hwloc_bitmap_alloc();
    hwloc_get_cpubind(topology->hwloc, topology->cpus, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_and(topology->cpus, topology->cpus, allowed);
    if (hwloc_bitmap_iszero(topology->cpus)) {
        hwloc_bitmap_copy(topology->cpus, allowed);
    }
    uint32_t cores = 0;
    for (hwloc_obj_t core = next_core(topology, NULL); core != NULL; core = next_core(topology, core)) {
        cores++;
    }
    topology->layout.cores = MAX(cores, 1);
    find_caches(topology);
    find_nodes(topology);
}

void topology_free(Topology *topology) {
    if (topology->hwloc != NULL) {
        hwloc_bitmap_free(topology->cpus);
        hwloc_topology_destroy(topology->hwloc);
    }
}

bool cpu_layout_has_node(const CpuLayout *layout, int32_t node) {
    for (uint32_t i = 0; i < layout->node_count; i++) {
        if (layout->nodes[i] == node) {
            return true;
        }
    }
    return false;
}

static hwloc_obj_t find_node(const Topology *topology, int32_t node) {
    return topology->hwloc == NULL || node == NO_NODE
               ? NULL
               : hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)node);
}

/* Binds the thread to the process's CPUs within `place`, or to all of them if `place` has none. */
static void run_within(const Topology *topology, const struct hwloc_obj *place) {
    if (topology->hwloc == NULL) {
        return;
    }
    hwloc_bitmap_t cpus = hwloc_bitmap_dup(topology->cpus);
    if (place != NULL && hwloc_bitmap_intersects(cpus, place->cpuset)) {
        hwloc_bitmap_and(cpus, cpus, place->cpuset);
    }
    hwloc_set_cpubind(topology->hwloc, cpus, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(cpus);
}

struct hwloc_obj *topology_find_core(const Topology *topology, uint32_t core) {
    hwloc_obj_t found = topology->hwloc != NULL ? next_core(topology, NULL) : NULL;
    for (uint32_t i = 0; i < core && found != NULL; i++) {
        found = next_core(topology, found);
    }
    return found;
}

void topology_pin_to_core(const Topology *topology, uint32_t core) {
    run_within(topology, topology_find_core(topology, core));
}

void topology_run_near(const Topology *topology, int32_t node) {
    run_within(topology, find_node(topology, node));
}

void topology_allocate_on(const Topology *topology, int32_t node) {
    if (topology->hwloc == NULL) {
        return;
    }
    if (!OS_HAS_MEMORY_POLICIES) {
        topology_run_near(topology, node); /* pages then come from the node of the CPU that asks */
        return;
    }
    const struct hwloc_obj *const found = find_node(topology, node);
    hwloc_set_membind(topology->hwloc,
                      found != NULL ? found->nodeset : hwloc_topology_get_topology_nodeset(topology->hwloc),
                      found != NULL ? HWLOC_MEMBIND_BIND : HWLOC_MEMBIND_DEFAULT,
                      HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

void topology_place(const Topology *topology, void *memory, uint64_t bytes, int32_t node) {
    const struct hwloc_obj *const found = find_node(topology, node);
    if (found != NULL) {
        hwloc_set_area_membind(topology->hwloc, memory, round_up(bytes, HUGE_PAGE_BYTES), found->nodeset,
                               HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_BYNODESET);
    }
}

int32_t topology_locate(const Topology *topology, const uint8_t *memory, uint64_t bytes) {
    if (topology->hwloc == NULL) {
        return NO_NODE;
    }
    int32_t nodes[LOCATION_PROBES];
    int32_t commonest = NO_NODE;
    size_t most = 0;
    hwloc_bitmap_t found = hwloc_bitmap_alloc();
    for (size_t i = 0; i < LOCATION_PROBES; i++) {
        const bool known = hwloc_get_area_memlocation(topology->hwloc, memory + bytes / LOCATION_PROBES * i,
                                                      1, found, HWLOC_MEMBIND_BYNODESET) == 0;
        nodes[i] = known && hwloc_bitmap_weight(found) == 1 ? hwloc_bitmap_first(found) : NO_NODE;
        size_t votes = 0;
        for (size_t k = 0; k <= i; k++) {
            votes += nodes[k] == nodes[i];
        }
        if (votes > most) {
            most = votes;
            commonest = nodes[i];
        }
    }
    hwloc_bitmap_free(found);
    return commonest;
}
