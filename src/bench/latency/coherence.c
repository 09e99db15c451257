/* The rows for cache lines that another core holds. */
#include "bench/latency/pinned_threads.h"
#include "bench/latency/preemption.h"
#include "bench/latency/rows.h"
#include "bench/latency/timing.h"
#include "bench/latency/working_set.h"
#include "inventory/topology.h"

#include <inttypes.h>

/* The nodes' lines fit any L2, and their pages any second-level TLB. */
#define LAP_NODES 500
#define LAP_BYTES (LAP_NODES * CHASE_SPARSE_BYTES)
#define LAP_SECONDS 0.05
#define LAPS_MIN 8
/* Reading this many times its size empties an L2, whatever its replacement policy. */
#define EVICTING_L2S 3
/* Several lines are timed, since a line's address picks its L3 slice, which may be near or far. */
#define PING_PONG_LINES 32
#define PING_PONG_TRIPS 100

/* Thread 1 writes a new chain, thread 2 (if there is one) reads it, and thread 0 times one lap of it. */
typedef struct {
    SpinCounter turn;
    WorkingSet set; /* the chain, followed by any memory that thread 0 reads to evict its copy */
    Chase chase;
    Probe *probe;
    Error *error;
    bool intact;
} SharedChain;

static void read_lines(const volatile uint8_t *memory, uint64_t bytes, uint64_t stride) {
    for (uint64_t offset = 0; offset < bytes; offset += stride) {
        (void)memory[offset];
    }
}

static void prepare_laps(PinnedThreads *threads, SharedChain *chain, uint32_t thread) {
    for (uint64_t turn = thread; pinned_threads_wait(threads, &chain->turn, turn); turn += threads->count) {
        if (thread == 1) {
            chain->chase = chase_build(chain->set.memory, LAP_BYTES, CHASE_SPARSE_BYTES, turn);
        } else {
            read_lines(chain->set.memory, LAP_BYTES, CHASE_SPARSE_BYTES);
        }
        spin_counter_set(&chain->turn, turn + 1);
    }
}

static void time_laps(PinnedThreads *threads, SharedChain *chain) {
    const WorkingSet set = chain->set;
    const double clock_ns = clock_read_ns();
    const double deadline = os_now() + LAP_SECONDS;
    for (uint64_t turn = 0; chain->intact && probe_wants_more(chain->probe, LAPS_MIN, deadline);
         turn += threads->count) {
        spin_counter_set(&chain->turn, turn + 1);
        if (!pinned_threads_wait(threads, &chain->turn, turn + threads->count)) {
            return;
        }
        if (set.bytes > LAP_BYTES) {
            read_lines(set.memory, LAP_BYTES, CHASE_SPARSE_BYTES);
            read_lines(set.memory + LAP_BYTES, set.bytes - LAP_BYTES, CHASE_LINE_BYTES);
        }
        Chase chase = chain->chase;
        probe_add_sample(chain->probe, chase_time(&chase, LAP_NODES) - clock_ns / LAP_NODES);
        chain->intact = chase_check(&chase, chain->error);
    }
}

static void run_laps(PinnedThreads *threads, void *context, uint32_t thread) {
    if (thread == 0) {
        time_laps(threads, context);
    } else {
        prepare_laps(threads, context, thread);
    }
}

static bool measure_laps(PinnedThreads *threads, uint64_t evicting_bytes, Probe *probe, Error *error) {
    SharedChain chain = {.probe = probe, .error = error, .intact = true};
    if (!working_set_create(&chain.set, probe->topology, LAP_BYTES + evicting_bytes, PAGES_HUGE,
                            probe->topology->layout.home_node, error)) {
        return false;
    }
    const PreemptionWatch watch = preemption_watch(probe->topology);
    const bool ok = pinned_threads_run(threads, run_laps, &chain, error) && chain.intact;
    working_set_free(&chain.set);
    probe->cycle_ns = cycle_ns();
    probe->result->from_cpu = threads->cpus[0];
    probe->result->to_cpu = threads->cpus[1];
    probe_add_detail(probe, "CPU %" PRId32 " reads what CPU %" PRId32 " wrote%s", threads->cpus[0],
                     threads->cpus[1],
                     threads->count > 2   ? label(" and CPU %" PRId32 " read", threads->cpus[2]).text
                     : evicting_bytes > 0 ? ", for the second time, after evicting its own copy"
                                          : "");
    preemption_report(&watch, probe);
    return ok;
}

/* Chooses core 0 and others, up to `most` in all, that are all at `distance` from each other. */
static bool choose_cores(const Topology *topology, Distance distance, uint32_t most, PinnedThreads *threads,
                         Error *error) {
    *threads = (PinnedThreads){.topology = topology, .count = 1};
    for (uint32_t core = 1; core < topology->layout.cores && threads->count < most; core++) {
        bool suits = true;
        for (uint32_t i = 0; i < threads->count; i++) {
            suits = suits && core_distance(topology, threads->cores[i], core) == distance;
        }
        if (suits) {
            threads->cores[threads->count++] = core;
        }
    }
    if (threads->count > 1) {
        return true;
    }
    if (distance == DISTANCE_OTHER_SOCKET) {
        return SKIP(error, "it needs cores on two sockets, and this process has them on one");
    }
    return require_two_cores(topology, error) &&
           SKIP(error,
                "it needs a core that shares an L3 but no L2 with the first, and this process has none");
}

/* A third core makes the line shared. Without one, thread 0 reads the line and then evicts its own copy. */
static bool measure_shared(Probe *probe, Error *error) {
    PinnedThreads threads;
    if (!choose_cores(probe->topology, DISTANCE_SAME_L3, PINNED_THREADS_MAX, &threads, error)) {
        return false;
    }
    if (threads.count == PINNED_THREADS_MAX) {
        return measure_laps(&threads, 0, probe, error);
    }
    const uint64_t l2 = core_cache_bytes(probe->topology, 0, 2);
    if (l2 == 0) {
        return SKIP(error, "the system reports no size for the L2, and without that it needs three cores");
    }
    return measure_laps(&threads, EVICTING_L2S * l2, probe, error);
}

static bool measure_modified(Probe *probe, Error *error) {
    const Distance *const distance = probe->params;
    PinnedThreads threads;
    return choose_cores(probe->topology, *distance, 2, &threads, error) &&
           measure_laps(&threads, 0, probe, error);
}

typedef struct {
    SpinCounter *counters;
    Probe *probe;
} LinePingPong;

/* Thread 0 makes the count odd, and thread 1 makes it even. Trips are counted from 1. */
static bool run_trips(PinnedThreads *threads, SpinCounter *counter, uint32_t thread, uint64_t first,
                      uint64_t last) {
    for (uint64_t trip = first; trip <= last; trip++) {
        if (thread == 0) {
            spin_counter_set(counter, 2 * trip - 1);
        }
        if (!pinned_threads_wait(threads, counter, 2 * trip - thread)) {
            return false;
        }
        if (thread == 1) {
            spin_counter_set(counter, 2 * trip);
        }
    }
    return true;
}

static void run_ping_pong(PinnedThreads *threads, void *context, uint32_t thread) {
    const LinePingPong lines = *(const LinePingPong *)context;
    const double clock_ns = clock_read_ns();
    for (uint32_t line = 0; line < PING_PONG_LINES; line++) {
        SpinCounter *const counter = &lines.counters[line];
        /* The first trip is not timed, since it waits for the other core to reach this line. */
        const bool met = run_trips(threads, counter, thread, 1, 1);
        const double start = os_now();
        if (!met || !run_trips(threads, counter, thread, 2, 1 + PING_PONG_TRIPS)) {
            return;
        }
        if (thread == 0) {
            probe_add_sample(lines.probe, ((os_now() - start) * GIGA - clock_ns) / (2 * PING_PONG_TRIPS));
        }
    }
}

static bool measure_ping_pong(Probe *probe, Error *error) {
    const Topology *const topology = probe->topology;
    LatencyResult *const result = probe->result;
    PinnedThreads threads = {
        .topology = topology, .count = 2, .cores = {(uint32_t)result->from_core, (uint32_t)result->to_core}};
    topology_pin_to_core(topology, threads.cores[0]); /* so that this core touches the lines first */
    WorkingSet set;
    if (!require_two_cores(topology, error) ||
        !working_set_create(&set, topology, PING_PONG_LINES * sizeof(SpinCounter), PAGES_SMALL, NO_NODE,
                            error)) {
        return false;
    }
    LinePingPong lines = {(SpinCounter *)set.memory, probe};
    const bool ok = pinned_threads_run(&threads, run_ping_pong, &lines, error);
    working_set_free(&set);
    result->from_cpu = threads.cpus[0];
    result->to_cpu = threads.cpus[1];
    return ok;
}

const LatencyRow coherence_rows[] = {
    {"l3-shared", "Line shared in another core", SECTION_CPU, measure_shared, 25, "65 cycles",
     .multi_pass = true},
    {"l3-modified", "Line modified in another core", SECTION_CPU, measure_modified, 29, "75 cycles",
     &(const Distance){DISTANCE_SAME_L3}, .multi_pass = true},
    {"l3-remote", "Line modified on another socket", SECTION_CPU, measure_modified, 40,
     "100 to 300 cycles, or 40 to 116 ns", &(const Distance){DISTANCE_OTHER_SOCKET}, .multi_pass = true},
    {"socket-hop", "Hop to another socket", SECTION_CPU, .quoted_ns = 40, .from = "l3-remote",
     .minus = "l3-modified"},
    {CORE_PAIR, "Ping-pong on one line, one way", SECTION_CPU, measure_ping_pong, .scope = ROW_PER_CORE_PAIR},
    {0}};
