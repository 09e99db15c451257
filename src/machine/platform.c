#include "machine/platform.h"

#include "os/system.h"

#include <stdlib.h>

static int64_t count_of(hwloc_topology_t hwloc, hwloc_obj_type_t type) {
    return hwloc_get_nbobjs_by_type(hwloc, type);
}

static void describe_cpu(const Topology *topology, json_t *cpu) {
    static const hwloc_obj_type_t caches[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE};
    hwloc_topology_t hwloc = topology->hwloc;
    hwloc_obj_t package = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, 0);
    json_put_text(cpu, "model", package != NULL ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL);
    json_put_integer(cpu, "sockets", count_of(hwloc, HWLOC_OBJ_PACKAGE));
    json_put_integer(cpu, "cores", count_of(hwloc, HWLOC_OBJ_CORE));
    json_put_integer(cpu, "threads", count_of(hwloc, HWLOC_OBJ_PU));
    json_put_integer(cpu, "usable_cores", topology->shape.cores);
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const struct hwloc_obj *const first = hwloc_get_obj_by_type(hwloc, caches[i], 0);
        if (first != NULL) {
            json_t *const cache = json_append_object(json_array_at(cpu, "caches"));
            json_put_integer(cache, "level", first->attr->cache.depth);
            json_put_integer(cache, "bytes", (int64_t)first->attr->cache.size);
            json_put_integer(cache, "count", count_of(hwloc, caches[i]));
        }
    }
}

static void describe_nodes(const Topology *topology, json_t *nodes) {
    for (uint32_t i = 0; i < topology->shape.node_count; i++) {
        const int32_t id = topology->shape.nodes[i];
        const struct hwloc_obj *const found =
            hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)id);
        json_t *const node = json_append_object(nodes);
        char cpus[1024];
        hwloc_bitmap_list_snprintf(cpus, sizeof cpus, found->cpuset);
        json_put_integer(node, "id", id);
        json_put_integer(node, "memory_bytes", (int64_t)found->attr->numanode.local_memory);
        json_put_text(node, "cpus", cpus);
    }
}

void platform_describe(const Topology *topology, Report *report) {
    os_host_name(report->host_name, sizeof report->host_name);
    if (topology->hwloc == NULL) {
        return;
    }
    static const struct {
        const char *key, *info;
    } facts[] = {{"os", "OSName"},           {"kernel", "OSRelease"},       {"architecture", "Architecture"},
                 {"vendor", "DMISysVendor"}, {"product", "DMIProductName"}, {"board", "DMIBoardName"},
                 {"bios", "DMIBIOSVersion"}};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        json_put_text(report->host, facts[i].key,
                      hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology->hwloc), facts[i].info));
    }
    describe_cpu(topology, json_object_at(report->host, "cpu"));
    describe_nodes(topology, json_array_at(report->host, "numa_nodes"));
}
