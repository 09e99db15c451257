/* Stands in for hwloc's binding calls on a topology that the kernel does not have. It binds nothing, and
 * remembers where pages would have landed. */
#include "preload/hooks.h"

#pragma GCC visibility push(default)
#include <hwloc.h>
#pragma GCC visibility pop

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { NO_NODE = -1, MOST_AREAS = 4096, MASK_WORDS = 32 };

typedef struct {
    uintptr_t start;
    uintptr_t end;
    int node;
} Area;

/* Held by value, since nothing frees a bitmap when its thread ends. */
typedef struct {
    bool bound;
    int node;
    unsigned long mask[MASK_WORDS];
} Binding;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Area areas[MOST_AREAS];
static size_t area_count;
static _Thread_local Binding memory_binding;
static _Thread_local Binding cpu_binding;
static _Thread_local hwloc_membind_policy_t memory_policy;

static const char *setting(const char *name) {
    const char *const value = getenv(name);
    return value == NULL ? "" : value;
}

static bool refuses(hwloc_const_bitmap_t wanted, hwloc_const_bitmap_t allowed) {
    if (strcmp(setting("BUSMETER_SIM_PLACEMENT"), "refused") != 0 &&
        hwloc_bitmap_intersects(wanted, allowed)) {
        return false;
    }
    errno = EINVAL;
    return true;
}

/* Where new pages go, given the node that their range asks for, if any. */
static int landing_node(int wanted) {
    const char *const placement = setting("BUSMETER_SIM_PLACEMENT");
    if (isdigit((unsigned char)placement[0])) {
        return (int)strtol(placement, NULL, 10);
    }
    if (wanted != NO_NODE) {
        return wanted;
    }
    if (memory_binding.bound) {
        return memory_binding.node;
    }
    return cpu_binding.bound ? cpu_binding.node : (int)strtol(setting("BUSMETER_SIM_HOME_NODE"), NULL, 10);
}

static int node_at(const void *address) {
    int node = NO_NODE;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < area_count; i++) {
        if (areas[i].start <= (uintptr_t)address && (uintptr_t)address < areas[i].end) {
            node = areas[i].node;
        }
    }
    pthread_mutex_unlock(&lock);
    return landing_node(node);
}

static void forget(const void *start, size_t bytes) {
    pthread_mutex_lock(&lock);
    size_t kept = 0;
    for (size_t i = 0; i < area_count; i++) {
        if (areas[i].start < (uintptr_t)start || areas[i].end > (uintptr_t)start + bytes) {
            areas[kept++] = areas[i];
        }
    }
    area_count = kept;
    pthread_mutex_unlock(&lock);
}

static void remember(const void *start, size_t bytes, int node) {
    forget(start, bytes);
    pthread_mutex_lock(&lock);
    if (area_count == MOST_AREAS) {
        memmove(areas, areas + 1, --area_count * sizeof(Area));
    }
    areas[area_count++] = (Area){(uintptr_t)start, (uintptr_t)start + bytes, node};
    pthread_mutex_unlock(&lock);
}

/* The next mapping at this address must not inherit the node. */
__attribute__((visibility("default"))) int munmap(void *start, size_t bytes) {
    typedef int Unmap(void *, size_t);
    Unmap *const next = __extension__(Unmap *) dlsym(RTLD_NEXT, "munmap");
    forget(start, bytes);
    return next(start, bytes);
}

int sim_numa_pin(const void *start, size_t bytes) {
    const int node = node_at(start);
    remember(start, bytes, node);
    return node;
}

/* Fills `binding` from a node set or a CPU set, as `flags` says. */
static int bind_to_nodes(Binding *binding, hwloc_topology_t topology, hwloc_const_bitmap_t set, int flags) {
    hwloc_bitmap_t nodes = hwloc_bitmap_dup(set);
    if ((flags & HWLOC_MEMBIND_BYNODESET) == 0) {
        hwloc_cpuset_to_nodeset(topology, set, nodes);
    }
    hwloc_const_nodeset_t allowed = hwloc_topology_get_allowed_nodeset(topology);
    const bool refused = refuses(nodes, allowed);
    if (!refused) {
        hwloc_bitmap_and(nodes, nodes, allowed);
        binding->bound = !hwloc_bitmap_isequal(nodes, allowed);
        binding->node = hwloc_bitmap_first(nodes);
        hwloc_bitmap_to_ulongs(nodes, MASK_WORDS, binding->mask);
    }
    hwloc_bitmap_free(nodes);
    return refused ? -1 : 0;
}

/* Turns the node set in `set` into the kind of set that `flags` asks for. */
static void convert_nodes(hwloc_topology_t topology, hwloc_bitmap_t set, int flags) {
    if ((flags & HWLOC_MEMBIND_BYNODESET) == 0) {
        hwloc_bitmap_t nodes = hwloc_bitmap_dup(set);
        hwloc_cpuset_from_nodeset(topology, set, nodes);
        hwloc_bitmap_free(nodes);
    }
}

static void read_binding(const Binding *binding, hwloc_const_bitmap_t unbound, hwloc_bitmap_t set) {
    if (binding->bound) {
        hwloc_bitmap_from_ulongs(set, MASK_WORDS, binding->mask);
    } else {
        hwloc_bitmap_copy(set, unbound);
    }
}

int hwloc_set_membind(hwloc_topology_t topology, hwloc_const_bitmap_t set, hwloc_membind_policy_t policy,
                      int flags) {
    if (bind_to_nodes(&memory_binding, topology, set, flags) != 0) {
        return -1;
    }
    memory_policy = policy;
    memory_binding.bound &= policy != HWLOC_MEMBIND_DEFAULT && policy != HWLOC_MEMBIND_FIRSTTOUCH;
    return 0;
}

int hwloc_get_membind(hwloc_topology_t topology, hwloc_bitmap_t set, hwloc_membind_policy_t *policy,
                      int flags) {
    read_binding(&memory_binding, hwloc_topology_get_allowed_nodeset(topology), set);
    convert_nodes(topology, set, flags);
    *policy = memory_policy == HWLOC_MEMBIND_DEFAULT ? HWLOC_MEMBIND_FIRSTTOUCH : memory_policy;
    return 0;
}

int hwloc_set_area_membind(hwloc_topology_t topology, const void *start, size_t bytes,
                           hwloc_const_bitmap_t set, hwloc_membind_policy_t policy, int flags) {
    Binding binding;
    if (bind_to_nodes(&binding, topology, set, flags) != 0) {
        return -1;
    }
    remember(start, bytes, binding.bound && policy != HWLOC_MEMBIND_DEFAULT ? binding.node : NO_NODE);
    return 0;
}

int hwloc_get_area_memlocation(hwloc_topology_t topology, const void *start, size_t bytes, hwloc_bitmap_t set,
                               int flags) {
    if (bytes != 0) {
        hwloc_bitmap_only(set, (unsigned)node_at(start));
        convert_nodes(topology, set, flags);
    }
    return 0;
}

int hwloc_set_cpubind(hwloc_topology_t topology, hwloc_const_cpuset_t set, int flags) {
    (void)flags;
    if (refuses(set, hwloc_topology_get_allowed_cpuset(topology)) ||
        bind_to_nodes(&cpu_binding, topology, set, 0) != 0) {
        return -1;
    }
    cpu_binding.bound = true;
    hwloc_bitmap_to_ulongs(set, MASK_WORDS, cpu_binding.mask);
    return 0;
}

int hwloc_get_cpubind(hwloc_topology_t topology, hwloc_cpuset_t set, int flags) {
    (void)flags;
    read_binding(&cpu_binding, hwloc_topology_get_allowed_cpuset(topology), set);
    return 0;
}
