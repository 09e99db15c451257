#include "bench/latency/coherence.h"

#include "bench/latency/cycle.h"
#include "bench/latency/pinned_threads.h"
#include "bench/latency/preemption.h"
#include "bench/latency/working_set.h"
#include "inventory/cores.h"
#include "os/system.h"

#include <inttypes.h>

/* Their lines fit any L2, and their pages any second-level TLB. */
#define LAP_NODES 500
#define LAP_BYTES (LAP_NODES * CHASE_SPARSE_BYTES)
#define LAP_SECONDS 0.05
#define LAPS_MIN 8
/* Reading this many times its size empties an L2, whatever that prefers to keep. */
#define EVICTING_L2S 3
/* A line's address picks the part of the L3 that keeps track of it, which may be near or far. */
#define RALLY_LINES 32
#define RALLY_TRIPS 100

/* Member 1 writes a new chain, member 2 reads it if there is one, and member 0 times one lap of it. */
typedef struct {
    Baton turn;
    WorkingSet set; /* the chain, and then what member 0 reads to be rid of its copy */
    Chase chase;
    Outcome *outcome;
    Error *error;
    bool intact;
} Relay;

static void read_lines(const volatile uint8_t *memory, uint64_t bytes, uint64_t stride) {
    for (uint64_t offset = 0; offset < bytes; offset += stride) {
        (void)memory[offset];
    }
}

static void prepare_laps(Crew *crew, Relay *relay, uint32_t member) {
    for (uint64_t turn = member; crew_await(crew, &relay->turn, turn); turn += crew->size) {
        if (member == 1) {
            relay->chase = chase_build(relay->set.memory, LAP_BYTES, CHASE_SPARSE_BYTES, turn);
        } else {
            read_lines(relay->set.memory, LAP_BYTES, CHASE_SPARSE_BYTES);
        }
        baton_pass(&relay->turn, turn + 1);
    }
}

static void time_laps(Crew *crew, Relay *relay) {
    const WorkingSet set = relay->set;
    const double clock_ns = clock_read_ns();
    const double deadline = os_now() + LAP_SECONDS;
    for (uint64_t turn = 0; relay->intact && outcome_wants_more(relay->outcome, LAPS_MIN, deadline);
         turn += crew->size) {
        baton_pass(&relay->turn, turn + 1);
        if (!crew_await(crew, &relay->turn, turn + crew->size)) {
            return;
        }
        if (set.bytes > LAP_BYTES) {
            read_lines(set.memory, LAP_BYTES, CHASE_SPARSE_BYTES);
            read_lines(set.memory + LAP_BYTES, set.bytes - LAP_BYTES, CHASE_LINE_BYTES);
        }
        Chase chase = relay->chase;
        outcome_add(relay->outcome, chase_time(&chase, LAP_NODES) - clock_ns / LAP_NODES);
        relay->intact = chase_check(&chase, relay->error);
    }
}

static void run_relay(Crew *crew, void *context, uint32_t member) {
    if (member == 0) {
        time_laps(crew, context);
    } else {
        prepare_laps(crew, context, member);
    }
}

static void note_cpus(const Crew *crew, Outcome *outcome) {
    json_put_integer(outcome->facts, "from_cpu", crew->cpus[0]);
    json_put_integer(outcome->facts, "to_cpu", crew->cpus[1]);
}

static bool measure_laps(Crew *crew, uint64_t evicting_bytes, Outcome *outcome, Error *error) {
    Relay relay = {.outcome = outcome, .error = error, .intact = true};
    if (!working_set_create(&relay.set, crew->topology, LAP_BYTES + evicting_bytes, PAGES_HUGE,
                            crew->topology->shape.home_node, error)) {
        return false;
    }
    const RunLimits watch = disturbance_watch(crew->topology);
    const bool ok = crew_run(crew, run_relay, &relay, error) && relay.intact;
    working_set_free(&relay.set);
    outcome->cycle_ns = cycle_ns();
    note_cpus(crew, outcome);
    outcome_detail(outcome, "CPU %" PRId32 " reads what CPU %" PRId32 " wrote%s", crew->cpus[0],
                   crew->cpus[1],
                   crew->size > 2       ? label(" and CPU %" PRId32 " read", crew->cpus[2]).text
                   : evicting_bytes > 0 ? ", for the second time, after evicting its own copy"
                                        : "");
    disturbance_note(&watch, outcome);
    return ok;
}

static bool suits(const Crew *crew, uint32_t core, Distance distance) {
    bool suitable = true;
    for (uint32_t member = 0; member < crew->size; member++) {
        suitable = suitable && core_distance(crew->topology, crew->cores[member], core) == distance;
    }
    return suitable;
}

static bool has_two_cores(const WorkerContext *worker, Error *error) {
    return worker->host->topology.shape.cores > 1 ||
           FAIL(error, CAUSE_UNSUPPORTED, "it needs two cores, and this process may use one");
}

/* Core 0 and others, up to `most` in all, that are at `distance` from each other. */
static bool gather(const WorkerContext *worker, Distance distance, uint32_t most, Crew *crew, Error *error) {
    *crew = (Crew){.topology = &worker->host->topology, .size = 1};
    for (uint32_t core = 1; core < crew->topology->shape.cores && crew->size < most; core++) {
        if (suits(crew, core, distance)) {
            crew->cores[crew->size++] = core;
        }
    }
    if (crew->size > 1) {
        return true;
    }
    if (distance == DISTANCE_OTHER_SOCKET) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "it needs cores on two sockets, and this process has them on one");
    }
    return has_two_cores(worker, error) &&
           FAIL(error, CAUSE_UNSUPPORTED,
                "it needs a core that shares an L3 but no L2 with the first, and this process has none");
}

bool coherence_shared(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    Crew crew;
    if (!gather(worker, DISTANCE_SAME_L3, CREW_MAX, &crew, error)) {
        return false;
    }
    if (crew.size == CREW_MAX) {
        return measure_laps(&crew, 0, outcome, error);
    }
    const uint64_t l2 = core_cache_bytes(crew.topology, 0, 2);
    if (l2 == 0) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "the system reports no size for the L2, and without that it needs three cores");
    }
    return measure_laps(&crew, EVICTING_L2S * l2, outcome, error);
}

bool coherence_modified(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    Crew crew;
    return gather(worker, DISTANCE_SAME_L3, 2, &crew, error) && measure_laps(&crew, 0, outcome, error);
}

bool coherence_remote(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    Crew crew;
    return gather(worker, DISTANCE_OTHER_SOCKET, 2, &crew, error) && measure_laps(&crew, 0, outcome, error);
}

typedef struct {
    Baton *batons;
    Outcome *outcome;
} Rally;

/* Member 0 makes the count odd, and member 1 makes it even. Trips are counted from 1. */
static bool play(Crew *crew, Baton *baton, uint32_t member, uint64_t first, uint64_t last) {
    for (uint64_t trip = first; trip <= last; trip++) {
        if (member == 0) {
            baton_pass(baton, 2 * trip - 1);
        }
        if (!crew_await(crew, baton, 2 * trip - member)) {
            return false;
        }
        if (member == 1) {
            baton_pass(baton, 2 * trip);
        }
    }
    return true;
}

static void run_rally(Crew *crew, void *context, uint32_t member) {
    const Rally rally = *(const Rally *)context;
    const double clock_ns = clock_read_ns();
    for (uint32_t line = 0; line < RALLY_LINES; line++) {
        Baton *const baton = &rally.batons[line];
        /* The first trip is not timed: it finds the other core at this line. */
        const bool met = play(crew, baton, member, 1, 1);
        const double start = os_now();
        if (!met || !play(crew, baton, member, 2, 1 + RALLY_TRIPS)) {
            return;
        }
        if (member == 0) {
            outcome_add(rally.outcome, ((os_now() - start) * GIGA - clock_ns) / (2 * RALLY_TRIPS));
        }
    }
}

bool coherence_ping_pong(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    Crew crew = {.topology = &worker->host->topology, .size = 2, .cores = {task->cores[0], task->cores[1]}};
    topology_pin_to_core(crew.topology, crew.cores[0]); /* to touch the lines first */
    WorkingSet set;
    if (!has_two_cores(worker, error) ||
        !working_set_create(&set, crew.topology, RALLY_LINES * sizeof(Baton), PAGES_SMALL, NO_NODE, error)) {
        return false;
    }
    Rally rally = {(Baton *)set.memory, outcome};
    const bool ok = crew_run(&crew, run_rally, &rally, error);
    working_set_free(&set);
    note_cpus(&crew, outcome);
    return ok;
}
