/* Main memory, near and far, and latency against the size of the working set. */
#include "bench/latency/rows.h"
#include "bench/latency/working_set.h"
#include "inventory/cores.h"
#include "model/reading.h"
#include "os/system.h"
#include "util/units.h"

#include <inttypes.h>

#define PASS_SECONDS 0.1
/* For a row that is too slow to set up more than once. */
#define ONLY_PASS_SECONDS 0.3
#define POINT_SECONDS 0.1
/* A cache that keeps all it can then serves a quarter of the loads at most. */
#define BEYOND_CACHES 4
/* Above the fixed sizes, and several times a cache that the system may not report. */
#define BEYOND_MIN_BYTES (512 * MIB)
/* topology_locate gives the commonest node, so it is asked about each of these in turn. */
#define LOCATED_PARTS 8

typedef struct {
    uint64_t bytes;
    PageKind pages;
    int32_t node;
    double seconds;
} Request;

/* The node that holds all parts of it, or NO_NODE. */
static int32_t locate(const Topology *topology, const WorkingSet *set) {
    const uint64_t part = set->bytes / LOCATED_PARTS;
    const int32_t node = topology_locate(topology, set->memory, part);
    for (uint64_t i = 1; i < LOCATED_PARTS; i++) {
        if (topology_locate(topology, set->memory + i * part, part) != node) {
            return NO_NODE;
        }
    }
    return node;
}

static bool note_node(const Topology *topology, const WorkingSet *set, int32_t wanted, Outcome *outcome,
                      Error *error) {
    if (topology->shape.node_count < 2) {
        return true;
    }
    const int32_t landed = locate(topology, set);
    /* First touch puts pages at home, so that needs no proof; containers often forbid asking. */
    if (landed == NO_NODE && wanted != topology->shape.home_node) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "the system did not confirm that the pages are on node %" PRId32
                    "; that node needs free memory, and a container must allow mbind and move_pages",
                    wanted);
    }
    if (landed != NO_NODE && wanted != NO_NODE && landed != wanted) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "pages meant for node %" PRId32 " landed on node %" PRId32
                    "; the node needs free memory, and a container must allow mbind",
                    wanted, landed);
    }
    if (landed != NO_NODE) {
        json_put_integer(outcome->facts, "landed_node", landed);
        outcome_detail(outcome, "node %" PRId32 " on %s", landed,
                       core_is_far_from_node(topology, 0, landed) ? "another socket" : "no other socket");
    } else {
        outcome_detail(outcome, "node unconfirmed");
    }
    if (topology->shape.inherits_policy) {
        outcome_detail(outcome, "placed by the inherited memory policy");
    }
    return true;
}

static bool measure(const WorkerContext *worker, Request request, Outcome *outcome, Error *error) {
    const Topology *const topology = &worker->host->topology;
    WorkingSet set;
    if (!working_set_create(&set, topology, request.bytes, request.pages, request.node, error)) {
        return false;
    }
    outcome->bytes = set.bytes;
    working_set_note_pages(&set, outcome);
    const bool ok = note_node(topology, &set, request.node, outcome, error) &&
                    working_set_measure(set, topology, request.seconds, outcome, error);
    working_set_free(&set);
    return ok;
}

static uint64_t last_cache_bytes(const WorkerContext *worker) {
    return worker->host->topology.shape.cache_bytes;
}

static bool measure_row(const WorkerContext *worker, Request request, Outcome *outcome, Error *error) {
    if (request.bytes <= last_cache_bytes(worker)) {
        json_put_flag(outcome->facts, "cached", true);
        outcome_detail(outcome, "fits the last cache of %s", format_size(last_cache_bytes(worker)).text);
    }
    return measure(worker, request, outcome, error);
}

static Request at_home(const WorkerContext *worker, uint64_t bytes, PageKind pages, double seconds) {
    return (Request){bytes, pages, worker->host->topology.shape.home_node, seconds};
}

/* One on another socket if there is one: a socket may have several nodes of its own. */
static int32_t worker_node(const Topology *topology) {
    int32_t other = NO_NODE;
    for (uint32_t i = 0; i < topology->shape.node_count; i++) {
        const int32_t node = topology->shape.nodes[i];
        if (core_is_far_from_node(topology, 0, node)) {
            return node;
        }
        other = other == NO_NODE && node != topology->shape.home_node ? node : other;
    }
    return other;
}

static bool measure_remote(const WorkerContext *worker, uint64_t bytes, Outcome *outcome, Error *error) {
    const Topology *const topology = &worker->host->topology;
    if (topology->shape.node_count < 2) {
        return FAIL(error, CAUSE_UNSUPPORTED, "it needs two NUMA nodes, and this process may use one");
    }
    if (topology->shape.inherits_policy) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "an inherited policy decides where memory goes; run without --membind or --interleave");
    }
    if (core_confirm(topology, 0) == NO_CPU) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "the system did not keep a thread on its core, so no node is known to be remote; "
                    "run where CPU affinity works");
    }
    return measure_row(worker, (Request){bytes, PAGES_HUGE, worker_node(topology), PASS_SECONDS}, outcome,
                       error);
}

static bool local_64(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    return measure_row(worker, at_home(worker, 64 * MIB, PAGES_HUGE, PASS_SECONDS), outcome, error);
}

static bool local_256(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    return measure_row(worker, at_home(worker, 256 * MIB, PAGES_HUGE, PASS_SECONDS), outcome, error);
}

static bool worker_64(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    return measure_remote(worker, 64 * MIB, outcome, error);
}

static bool worker_256(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    return measure_remote(worker, 256 * MIB, outcome, error);
}

static bool small_pages(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    return measure_row(worker, at_home(worker, 256 * MIB, PAGES_SMALL, ONLY_PASS_SECONDS), outcome, error);
}

static bool beyond_cache(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    const uint64_t cache = last_cache_bytes(worker);
    /* In coarse steps, so that the size holds while free memory wavers, and runs can be compared. */
    const uint64_t step = BEYOND_MIN_BYTES / 4;
    const uint64_t room = working_set_room() / step * step;
    const uint64_t bytes = CLAMP(room, step, MAX(BEYOND_CACHES * cache, BEYOND_MIN_BYTES));
    outcome_detail(outcome, "%s", format_size(bytes).text);
    if (cache == 0) {
        outcome_detail(outcome, "the last cache's size is unknown");
    } else if (bytes < BEYOND_CACHES * cache) {
        json_put_integer(outcome->facts, "wanted_bytes", (int64_t)(BEYOND_CACHES * cache));
        outcome_detail(outcome, "no room for %d times the last cache of %s", BEYOND_CACHES,
                       format_size(cache).text);
    }
    return measure_row(worker, at_home(worker, bytes, PAGES_HUGE, ONLY_PASS_SECONDS), outcome, error);
}

static bool curve_point(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return measure(worker, at_home(worker, task->bytes, PAGES_HUGE, POINT_SECONDS), outcome, error);
}

#define LESS_L1 "from tinymembench, which leaves out the time of an L1 hit"

static const Row rows[] = {
    {"memory-64mb", "Random read in 64 MiB", SECTION_MEMORY, local_64, 46, LESS_L1, .repeats = true},
    {"memory-256mb", "Random read in 256 MiB", SECTION_MEMORY, local_256, 75, LESS_L1, .repeats = true},
    {"memory-beyond-cache", "Random read far beyond the last cache", SECTION_MEMORY, .probe = beyond_cache},
    {"memory-64mb-remote", "Random read in 64 MiB of another node", SECTION_MEMORY, worker_64, 70, LESS_L1,
     .repeats = true},
    {"memory-256mb-remote", "Random read in 256 MiB of another node", SECTION_MEMORY, worker_256, 120,
     LESS_L1, .repeats = true},
    {"memory-256mb-small-pages", "Random read in 256 MiB without huge pages", SECTION_MEMORY,
     .probe = small_pages},
    {CPU_CURVE, "Random read in a working set", SECTION_MEMORY, curve_point, .each = EACH_SIZE},
};

const RowTable memory_rows = {rows, COUNT_OF(rows)};
