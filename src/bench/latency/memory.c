/* The rows for local and remote main memory, and the curve of latency against the working set's size. */
#include "bench/latency/rows.h"
#include "bench/latency/working_set.h"
#include "util/units.h"

#define PASS_SECONDS 0.1
/* For a row that is too slow to set up more than once. */
#define ONLY_PASS_SECONDS 0.3
#define POINT_SECONDS 0.1
/* At this multiple of its size, a cache can serve a quarter of the loads at most. */
#define BEYOND_CACHES 4
/* Larger than the other rows' sizes, and several times a cache that the system may not report. */
#define BEYOND_MIN_BYTES (512 * MIB)
/* topology_locate gives only the commonest node, so each part of a working set is located separately. */
#define LOCATED_PARTS 8

typedef struct {
    uint64_t bytes;
    PageKind pages;
    double seconds;
} MemoryChase;

/* The node that holds every part of the set, or NO_NODE. */
static int32_t locate(const Probe *probe) {
    const uint64_t part = probe->memory_bytes / LOCATED_PARTS;
    const int32_t node = topology_locate(probe->topology, probe->memory, part);
    for (uint64_t i = 1; i < LOCATED_PARTS; i++) {
        if (topology_locate(probe->topology, probe->memory + i * part, part) != node) {
            return NO_NODE;
        }
    }
    return node;
}

static bool report_node(Probe *probe, int32_t wanted) {
    const Topology *const topology = probe->topology;
    if (topology->layout.node_count < 2) {
        return true;
    }
    const int32_t landed = locate(probe);
    /* Containers often forbid asking. First touch puts pages on the home node, so that needs no proof. */
    if (landed == NO_NODE && wanted != topology->layout.home_node) {
        return SKIP(probe,
                    "the system did not confirm that the pages are on node %d"
                    "; that node needs free memory, and a container must allow mbind and move_pages",
                    wanted);
    }
    if (landed != NO_NODE && wanted != NO_NODE && landed != wanted) {
        return SKIP(probe,
                    "pages meant for node %d landed on node %d"
                    "; the node needs free memory, and a container must allow mbind",
                    wanted, landed);
    }
    if (landed != NO_NODE) {
        probe->result->landed_node = landed;
        probe_add_detail(probe, "node %d on %s", landed,
                         core_is_far_from_node(topology, 0, landed) ? "another socket" : "no other socket");
    } else {
        probe_add_detail(probe, "node unconfirmed");
    }
    if (topology->layout.inherits_policy) {
        probe_add_detail(probe, "placed by the inherited memory policy");
    }
    return true;
}

static bool measure_on_node(Probe *probe, MemoryChase chase, int32_t node) {
    if (!working_set_create(probe, chase.bytes, chase.pages, node)) {
        return false;
    }
    probe->result->bytes = chase.bytes;
    working_set_report_pages(probe);
    return report_node(probe, node) && working_set_measure(probe, chase.seconds);
}

static bool measure_row(Probe *probe, MemoryChase chase, int32_t node) {
    const uint64_t cache = probe->topology->layout.cache_bytes;
    if (chase.bytes <= cache) {
        probe->result->cached = flag_fact(true, true);
        probe_add_detail(probe, "fits the last cache of %s", format_size(cache).text);
    }
    return measure_on_node(probe, chase, node);
}

static bool measure_local(Probe *probe) {
    return measure_row(probe, *(const MemoryChase *)probe->params, probe->topology->layout.home_node);
}

/* Prefers a node on another socket, since one socket may have several nodes. */
static int32_t remote_node(const Topology *topology) {
    int32_t other = NO_NODE;
    for (uint32_t i = 0; i < topology->layout.node_count; i++) {
        const int32_t node = topology->layout.nodes[i];
        if (core_is_far_from_node(topology, 0, node)) {
            return node;
        }
        other = other == NO_NODE && node != topology->layout.home_node ? node : other;
    }
    return other;
}

static bool measure_remote(Probe *probe) {
    const Topology *const topology = probe->topology;
    if (topology->layout.node_count < 2) {
        return SKIP(probe, "it needs two NUMA nodes, and this process may use one");
    }
    if (topology->layout.inherits_policy) {
        return SKIP(probe,
                    "an inherited policy decides where memory goes; run without --membind or --interleave");
    }
    if (core_confirm(topology, 0) == NO_CPU) {
        return SKIP(probe, "the system did not keep a thread on its core, so no node is known to be remote; "
                           "run where CPU affinity works");
    }
    return measure_row(probe, *(const MemoryChase *)probe->params, remote_node(topology));
}

static bool measure_beyond_cache(Probe *probe) {
    const CpuLayout *const layout = &probe->topology->layout;
    const uint64_t cache = layout->cache_bytes;
    /* The size moves in coarse steps, so that runs stay comparable while free memory varies. */
    const uint64_t step = BEYOND_MIN_BYTES / 4;
    const uint64_t room = working_set_room() / step * step;
    const uint64_t bytes = CLAMP(room, step, MAX(BEYOND_CACHES * cache, BEYOND_MIN_BYTES));
    probe_add_detail(probe, "%s", format_size(bytes).text);
    if (cache == 0) {
        probe_add_detail(probe, "the last cache's size is unknown");
    } else if (bytes < BEYOND_CACHES * cache) {
        probe->result->wanted_bytes = BEYOND_CACHES * cache;
        probe_add_detail(probe, "no room for %d times the last cache of %s", BEYOND_CACHES,
                         format_size(cache).text);
    }
    return measure_row(probe, (MemoryChase){bytes, PAGES_HUGE, ONLY_PASS_SECONDS}, layout->home_node);
}

static bool measure_curve_point(Probe *probe) {
    const MemoryChase chase = {probe->result->bytes, PAGES_HUGE, POINT_SECONDS};
    return measure_on_node(probe, chase, probe->topology->layout.home_node);
}

#define LESS_L1 "from tinymembench, which leaves out the time of an L1 hit"

static const MemoryChase in_64 = {64 * MIB, PAGES_HUGE, PASS_SECONDS};
static const MemoryChase in_256 = {256 * MIB, PAGES_HUGE, PASS_SECONDS};

const LatencyRow memory_rows[] = {
    {"memory-64mb", "Random read in 64 MiB", SECTION_MEMORY, measure_local, 46, LESS_L1, &in_64,
     .multi_pass = true},
    {"memory-256mb", "Random read in 256 MiB", SECTION_MEMORY, measure_local, 75, LESS_L1, &in_256,
     .multi_pass = true},
    {"memory-beyond-cache", "Random read far beyond the last cache", SECTION_MEMORY,
     .measure = measure_beyond_cache},
    {"memory-64mb-remote", "Random read in 64 MiB of another node", SECTION_MEMORY, measure_remote, 70,
     LESS_L1, &in_64, .multi_pass = true},
    {"memory-256mb-remote", "Random read in 256 MiB of another node", SECTION_MEMORY, measure_remote, 120,
     LESS_L1, &in_256, .multi_pass = true},
    {"memory-256mb-small-pages", "Random read in 256 MiB without huge pages", SECTION_MEMORY, measure_local,
     .params = &(const MemoryChase){256 * MIB, PAGES_SMALL, ONLY_PASS_SECONDS}},
    {CPU_CURVE, "Random read in a working set", SECTION_MEMORY, measure_curve_point, .scope = ROW_PER_SIZE},
    {0}};
