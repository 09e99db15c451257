/* The rows for cache lines that another core holds. */
#include "bench/latency/pinned_threads.h"
#include "bench/latency/rows.h"
#include "bench/latency/timing.h"
#include "bench/latency/working_set.h"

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

static void read_lines(const volatile uint8_t *memory, uint64_t bytes, uint64_t stride) {
    for (uint64_t offset = 0; offset < bytes; offset += stride) {
        (void)memory[offset];
    }
}

/* Thread 1 writes a new chain, and thread 2 (if there is one) reads it. The context is the Chase. */
static void prepare_laps(PinnedThreads *threads, uint32_t thread) {
    uint8_t *const memory = threads->probe->memory;
    for (uint64_t turn = thread; pinned_threads_wait(threads, &threads->started, turn);
         turn += threads->count) {
        if (thread == 1) {
            *(Chase *)threads->context = chase_build(memory, LAP_BYTES, CHASE_SPARSE_BYTES, turn);
        } else {
            read_lines(memory, LAP_BYTES, CHASE_SPARSE_BYTES);
        }
        spin_counter_set(&threads->started, turn + 1);
    }
}

/* Times one lap of each chain. Any memory after the chain is read first, to evict this core's own copy. */
static bool time_laps(PinnedThreads *threads) {
    Probe *const probe = threads->probe;
    const double clock_ns = clock_read_ns();
    const double deadline = os_now() + LAP_SECONDS;
    bool ok = true;
    for (uint64_t turn = 0; ok && probe_is_unsettled(probe, LAPS_MIN, deadline); turn += threads->count) {
        spin_counter_set(&threads->started, turn + 1);
        if (!pinned_threads_wait(threads, &threads->started, turn + threads->count)) {
            return false;
        }
        if (probe->memory_bytes > LAP_BYTES) {
            read_lines(probe->memory, LAP_BYTES, CHASE_SPARSE_BYTES);
            read_lines(probe->memory + LAP_BYTES, probe->memory_bytes - LAP_BYTES, CHASE_LINE_BYTES);
        }
        Chase chase = *(Chase *)threads->context;
        probe_add_sample(probe, chase_time(&chase, LAP_NODES) - clock_ns / LAP_NODES);
        ok = chase_check(&chase, probe->error);
    }
    return ok;
}

/* Adds cores to core 0, up to `most` in all, that are all at `distance` from each other. */
static bool choose_cores(PinnedThreads *threads, Distance distance, uint32_t most) {
    Probe *const probe = threads->probe;
    for (uint32_t core = 1; core < probe->topology->layout.cores && threads->count < most; core++) {
        bool suits = true;
        for (uint32_t i = 0; i < threads->count; i++) {
            suits = suits && core_distance(probe->topology, threads->cores[i], core) == distance;
        }
        if (suits) {
            threads->cores[threads->count++] = core;
        }
    }
    if (threads->count > 1) {
        return true;
    }
    if (distance == DISTANCE_OTHER_SOCKET) {
        return SKIP(probe, "it needs cores on two sockets, and this process has them on one");
    }
    return require_two_cores(probe) &&
           SKIP(probe,
                "it needs a core that shares an L3 but no L2 with the first, and this process has none");
}

typedef struct {
    Distance distance;
    bool is_shared;
} LineParams;

static bool measure_laps(Probe *probe) {
    const LineParams *const params = probe->params;
    _Alignas(CHASE_PAIR_BYTES) Chase chase;
    PinnedThreads threads = {probe, time_laps, prepare_laps, &chase, .count = 1};
    if (!choose_cores(&threads, params->distance, params->is_shared ? 3 : 2)) {
        return false;
    }
    /* A third core makes the line shared. Without one, thread 0 reads the line and then evicts its own copy.
     */
    const bool evicts = params->is_shared && threads.count == 2;
    const uint64_t evicting_bytes = evicts ? EVICTING_L2S * core_cache_bytes(probe->topology, 0, 2) : 0;
    if (evicts && evicting_bytes == 0) {
        return SKIP(probe, "the system reports no size for the L2, and without that it needs three cores");
    }
    if (!working_set_create(probe, LAP_BYTES + evicting_bytes, PAGES_HUGE,
                            probe->topology->layout.home_node)) {
        return false;
    }
    const PreemptionWatch watch = preemption_watch(probe->topology);
    const bool ok = pinned_threads_run(&threads);
    probe->cycle_ns = cycle_ns();
    probe->result->from_cpu = threads.cpus[0];
    probe->result->to_cpu = threads.cpus[1];
    probe_add_detail(probe, "CPU %d reads what CPU %d wrote%s", threads.cpus[0], threads.cpus[1],
                     threads.count > 2 ? label(" and CPU %d read", threads.cpus[2]).text
                     : evicts          ? ", for the second time, after evicting its own copy"
                                       : "");
    preemption_report(&watch, probe);
    return ok;
}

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

static void run_ping_pong(PinnedThreads *threads, uint32_t thread) {
    SpinCounter *const counters = threads->context;
    const double clock_ns = clock_read_ns();
    for (uint32_t line = 0; line < PING_PONG_LINES; line++) {
        SpinCounter *const counter = &counters[line];
        /* The first trip is not timed, since it waits for the other core to reach this line. */
        const bool met = run_trips(threads, counter, thread, 1, 1);
        const double start = os_now();
        if (!met || !run_trips(threads, counter, thread, 2, 1 + PING_PONG_TRIPS)) {
            return;
        }
        if (thread == 0) {
            probe_add_sample(threads->probe, ((os_now() - start) * GIGA - clock_ns) / (2 * PING_PONG_TRIPS));
        }
    }
}

static bool lead_ping_pong(PinnedThreads *threads) {
    run_ping_pong(threads, 0);
    return true;
}

static bool measure_ping_pong(Probe *probe) {
    LatencyResult *const result = probe->result;
    topology_pin_to_core(probe->topology, (uint32_t)result->from_core); /* to touch the lines there first */
    if (!require_two_cores(probe) ||
        !working_set_create(probe, PING_PONG_LINES * sizeof(SpinCounter), PAGES_SMALL, NO_NODE)) {
        return false;
    }
    PinnedThreads threads = {
        probe,         lead_ping_pong, run_ping_pong,
        probe->memory, .count = 2,     .cores = {(uint32_t)result->from_core, (uint32_t)result->to_core}};
    const bool ok = pinned_threads_run(&threads);
    result->from_cpu = threads.cpus[0];
    result->to_cpu = threads.cpus[1];
    return ok;
}

const LatencyRow coherence_rows[] = {
    {"l3-shared", "Line shared in another core", SECTION_CPU, measure_laps, 25, "65 cycles",
     &(const LineParams){DISTANCE_SAME_L3, true}, .multi_pass = true},
    {"l3-modified", "Line modified in another core", SECTION_CPU, measure_laps, 29, "75 cycles",
     &(const LineParams){DISTANCE_SAME_L3, false}, .multi_pass = true},
    {"l3-remote", "Line modified on another socket", SECTION_CPU, measure_laps, 40,
     "100 to 300 cycles, or 40 to 116 ns", &(const LineParams){DISTANCE_OTHER_SOCKET, false},
     .multi_pass = true},
    {"socket-hop", "Hop to another socket", SECTION_CPU, .quoted_ns = 40, .from = "l3-remote",
     .minus = "l3-modified"},
    {CORE_PAIR, "Ping-pong on one line, one way", SECTION_CPU, measure_ping_pong, .scope = ROW_PER_CORE_PAIR},
    {0}};
