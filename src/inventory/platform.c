#include "inventory/platform.h"

#include "inventory/sysfs.h"
#include "os/system.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

static int64_t count_of(hwloc_topology_t hwloc, hwloc_obj_type_t type) {
    return hwloc_get_nbobjs_by_type(hwloc, type);
}

/* The system's own word, or else hwloc's. */
static const char *choose_fact(const Label *own, hwloc_obj_t object, const char *info) {
    return own != NULL && own->text[0] != '\0' ? own->text
           : object != NULL                    ? hwloc_obj_get_info_by_name(object, info)
                                               : NULL;
}

static void describe_cpu(const Topology *topology, const HostFacts *own, json_t *cpu) {
    static const hwloc_obj_type_t caches[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE};
    hwloc_topology_t hwloc = topology->hwloc;
    hwloc_obj_t package = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, 0);
    json_put_text(cpu, "model", choose_fact(&own->cpu_model, package, "CPUModel"));
    json_put_integer(cpu, "sockets", count_of(hwloc, HWLOC_OBJ_PACKAGE));
    json_put_integer(cpu, "cores", count_of(hwloc, HWLOC_OBJ_CORE));
    json_put_integer(cpu, "threads", count_of(hwloc, HWLOC_OBJ_PU));
    json_put_integer(cpu, "usable_cores", topology->layout.cores);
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

static void describe_nodes(const Topology *topology, const HostFacts *own, json_t *nodes) {
    for (uint32_t i = 0; i < topology->layout.node_count; i++) {
        const int32_t id = topology->layout.nodes[i];
        const struct hwloc_obj *const found =
            hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)id);
        json_t *const node = json_append_object(nodes);
        char cpus[1024];
        hwloc_bitmap_list_snprintf(cpus, sizeof cpus, found->cpuset);
        json_put_integer(node, "id", id);
        if (own->memory_bytes == 0) {
            json_put_integer(node, "memory_bytes", (int64_t)found->attr->numanode.local_memory);
        } else if (topology->layout.node_count == 1) {
            json_put_integer(node, "memory_bytes", (int64_t)own->memory_bytes);
        }
        json_put_text(node, "cpus", cpus);
    }
}

static void describe_distribution(json_t *host) {
    static const char key[] = "PRETTY_NAME=";
    char text[4096];
    const char *name =
        os_read_text(system_path("/etc/os-release").text, text, sizeof text) ? strstr(text, key) : NULL;
    if (name != NULL) {
        name += strlen(key) + (name[strlen(key)] == '"');
        json_put_text(host, "distribution", label("%.*s", (int)strcspn(name, "\"\n"), name).text);
    }
}

#define TOOLKIT_HOMES 6

/* NULL if that place is not set, or means nothing on this system. */
static const char *toolkit_home(size_t index) {
    const char *const homes[TOOLKIT_HOMES] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"),    "/usr/local/cuda",
                                              "/opt/cuda",         getenv("CONDA_PREFIX"), "/usr"};
    const char *const home = homes[index];
    return home != NULL && (os_has_unix_tree() || home[0] != '/') ? home : NULL;
}

SystemPath platform_find_device_runtime(void) {
    static const char *const names[] = {"lib64/libcudadevrt.a", "lib/libcudadevrt.a",
                                        "lib/x86_64-linux-gnu/libcudadevrt.a",
                                        "lib/aarch64-linux-gnu/libcudadevrt.a", "lib/x64/cudadevrt.lib"};
    for (size_t i = 0; i < TOOLKIT_HOMES; i++) {
        for (size_t k = 0; k < COUNT_OF(names) && toolkit_home(i) != NULL; k++) {
            const SystemPath path = system_path("%s/%s", toolkit_home(i), names[k]);
            if (os_exists(path.text)) {
                return path;
            }
        }
    }
    return (SystemPath){{0}};
}

/* From its header, the one file that every way of packaging the toolkit has. */
static void describe_toolkit(json_t *host) {
    static const char key[] = "#define CUDA_VERSION ";
    char text[64 * KIB];
    for (size_t i = 0; i < TOOLKIT_HOMES; i++) {
        const char *const home = toolkit_home(i);
        const bool found =
            home != NULL && os_read_text(system_path("%s/include/cuda.h", home).text, text, sizeof text);
        const char *const definition = found ? strstr(text, key) : NULL;
        if (definition != NULL) {
            const long version = strtol(definition + strlen(key), NULL, 10);
            json_t *const toolkit = json_object_at(host, "cuda_toolkit");
            json_put_text(toolkit, "version", label("%ld.%ld", version / 1000, version % 1000 / 10).text);
            json_put_text(toolkit, "path", home);
            return;
        }
    }
}

void platform_describe(const Topology *topology, Report *report) {
    if (os_has_unix_tree()) {
        describe_distribution(report->host);
    }
    describe_toolkit(report->host);
    os_host_name(report->host_name, sizeof report->host_name);
    if (topology->hwloc == NULL) {
        return;
    }
    const HostFacts own = os_host_facts();
    const struct {
        const char *key, *info;
        const Label *own;
    } facts[] = {{"os", "OSName", NULL},
                 {"kernel", "OSRelease", &own.kernel},
                 {"architecture", "Architecture", NULL},
                 {"vendor", "DMISysVendor", &own.vendor},
                 {"product", "DMIProductName", &own.product},
                 {"board", "DMIBoardName", &own.board},
                 {"bios", "DMIBIOSVersion", &own.bios}};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        json_put_text(report->host, facts[i].key,
                      choose_fact(facts[i].own, hwloc_get_root_obj(topology->hwloc), facts[i].info));
    }
    describe_cpu(topology, &own, json_object_at(report->host, "cpu"));
    describe_nodes(topology, &own, json_array_at(report->host, "numa_nodes"));
}
