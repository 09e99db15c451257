/* Describes the machine around the GPUs, and finds its CUDA toolkit. */
#include "inventory/inventory.h"

#include "os/system.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

static uint32_t count_of(hwloc_topology_t hwloc, hwloc_obj_type_t type) {
    return (uint32_t)MAX(hwloc_get_nbobjs_by_type(hwloc, type), 0);
}

/* Takes the system's `own` text or, if that is empty, hwloc's `info` about the object. */
static void set_fact(const char **fact, const char *own, hwloc_obj_t object, const char *info) {
    const char *const text =
        own[0] == '\0' && object != NULL ? hwloc_obj_get_info_by_name(object, info) : own;
    text_assign(fact, "%s", text != NULL ? text : "");
}

static void describe_cpu(const Topology *topology, const HostFacts *own, CpuInfo *cpu) {
    static const hwloc_obj_type_t caches[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE};
    hwloc_topology_t hwloc = topology->hwloc;
    set_fact(&cpu->model, own->cpu_model.text, hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PACKAGE, 0),
             "CPUModel");
    cpu->sockets = count_of(hwloc, HWLOC_OBJ_PACKAGE);
    cpu->cores = count_of(hwloc, HWLOC_OBJ_CORE);
    cpu->threads = count_of(hwloc, HWLOC_OBJ_PU);
    cpu->usable_cores = topology->layout.cores;
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const struct hwloc_obj *const first = hwloc_get_obj_by_type(hwloc, caches[i], 0);
        if (first != NULL) {
            *APPEND(cpu->caches, cpu->cache_count) =
                (CpuCache){first->attr->cache.depth, count_of(hwloc, caches[i]), first->attr->cache.size};
        }
    }
}

static void describe_nodes(const Topology *topology, const HostFacts *own, HostInfo *host) {
    host->numa_nodes_state = FACT_KNOWN;
    for (uint32_t i = 0; i < topology->layout.node_count; i++) {
        NumaNode *const node = APPEND_RECORD(host->numa_nodes, host->numa_node_count, numa_node_fields);
        node->id = (uint32_t)topology->layout.nodes[i];
        const struct hwloc_obj *const found = hwloc_get_numanode_obj_by_os_index(topology->hwloc, node->id);
        if (own->memory_bytes == 0) {
            node->memory_bytes = count_fact(true, found->attr->numanode.local_memory);
        } else if (topology->layout.node_count == 1) {
            node->memory_bytes = count_fact(true, own->memory_bytes);
        }
        char *cpus = NULL;
        if (hwloc_bitmap_list_asprintf(&cpus, found->cpuset) >= 0) {
            text_assign(&node->cpus, "%s", cpus);
            free(cpus);
        }
    }
}

static void describe_distribution(HostInfo *host) {
    const SysfsText release = sysfs_text(system_path("/etc").text, "os-release");
    const char *name = text_after_key(release.text, "PRETTY_NAME=");
    if (name != NULL) {
        name += name[0] == '"';
        text_assign(&host->distribution, "%.*s", (int)strcspn(name, "\"\n"), name);
    }
}

/* The directories where a toolkit may be, in order. One is NULL if its variable is not set. */
#define TOOLKIT_HOMES                                                                                        \
    getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda", getenv("CONDA_PREFIX"), "/usr"

SystemPath platform_find_device_runtime(void) {
    static const char *const names[] = {"lib64/libcudadevrt.a", "lib/libcudadevrt.a",
                                        "lib/x86_64-linux-gnu/libcudadevrt.a",
                                        "lib/aarch64-linux-gnu/libcudadevrt.a", "lib/x64/cudadevrt.lib"};
    const char *const homes[] = {TOOLKIT_HOMES};
    FOR_EACH(home, homes, COUNT_OF(homes)) {
        for (size_t k = 0; k < COUNT_OF(names) && *home != NULL; k++) {
            const SystemPath path = system_path("%s/%s", *home, names[k]);
            if (os_exists(path.text)) {
                return path;
            }
        }
    }
    return (SystemPath){{0}};
}

/* The version comes from cuda.h, the one file that every package of the toolkit has. */
static void describe_toolkit(Toolkit *toolkit) {
    const char *const homes[] = {TOOLKIT_HOMES};
    char text[64 * KIB];
    FOR_EACH(home, homes, COUNT_OF(homes)) {
        const bool found =
            *home != NULL && os_read_text(system_path("%s/include/cuda.h", *home).text, text, sizeof text);
        const char *const number = found ? text_after_key(text, "#define CUDA_VERSION ") : NULL;
        if (number != NULL) {
            const long version = strtol(number, NULL, 10);
            text_assign(&toolkit->version, "%ld.%ld", version / 1000, version % 1000 / 10);
            text_assign(&toolkit->path, "%s", *home);
            return;
        }
    }
}

void platform_describe(const Topology *topology, HostInfo *host) {
    describe_distribution(host);
    describe_toolkit(&host->cuda_toolkit);
    text_assign(&host->name, "%s", os_host_name().text);
    bool on_battery = false;
    if (os_read_power_source(&on_battery)) {
        host->on_battery = flag_fact(true, on_battery);
    }
    pcie_list_free_slots(host);
    if (topology->hwloc == NULL) {
        return;
    }
    const HostFacts own = os_host_facts();
    hwloc_obj_t machine = hwloc_get_root_obj(topology->hwloc);
    set_fact(&host->os, "", machine, "OSName");
    set_fact(&host->kernel, own.kernel.text, machine, "OSRelease");
    set_fact(&host->architecture, "", machine, "Architecture");
    set_fact(&host->vendor, own.vendor.text, machine, "DMISysVendor");
    set_fact(&host->product, own.product.text, machine, "DMIProductName");
    set_fact(&host->board, own.board.text, machine, "DMIBoardName");
    set_fact(&host->bios, own.bios.text, machine, "DMIBIOSVersion");
    describe_cpu(topology, &own, &host->cpu);
    describe_nodes(topology, &own, host);
}
