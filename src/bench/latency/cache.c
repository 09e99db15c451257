/* The levels of a core's caches, and the table of all cache rows. */
#include "bench/latency/chase.h"
#include "bench/latency/coherence.h"
#include "bench/latency/plateau.h"
#include "bench/latency/rows.h"
#include "bench/latency/working_set.h"
#include "inventory/cores.h"
#include "model/reading.h"
#include "util/statistics.h"
#include "util/units.h"

#define PASS_SECONDS 0.04
/* Fits any L1, even beside a busy SMT sibling. */
#define L1_SET_BYTES (8 * KIB)
/* Hardly any load then hits the L1, and the first-level TLB still covers it in small pages. */
#define L2_SET_L1S 4
#define SWEEP_POINT_SECONDS 0.003
/* A neighbour may fill the L3 for a moment, even between the sweep and the measurement. */
#define SWEEP_ATTEMPTS 3
#define FLUSHED_LAPS 5

/* Sizes to try for the L3, in L2s. */
static const uint64_t sweep_l2s[] = {2, 3, 4, 6, 8, 12, 16};

static bool measure_fixed(const WorkerContext *worker, uint64_t bytes, Outcome *outcome, Error *error) {
    const Topology *const topology = &worker->host->topology;
    WorkingSet set;
    if (!working_set_create(&set, topology, bytes, PAGES_HUGE, NO_NODE, error)) {
        return false;
    }
    outcome->bytes = bytes;
    outcome_detail(outcome, "in %s", format_size(bytes).text);
    const bool ok = working_set_measure(set, topology, PASS_SECONDS, outcome, error);
    working_set_free(&set);
    return ok;
}

/* Of the cache at `level` and the one below it, which a working set has to fall between. */
static bool find_sizes(const WorkerContext *worker, uint32_t level, uint64_t *below, uint64_t *bytes,
                       Error *error) {
    *below = core_cache_bytes(&worker->host->topology, 0, level - 1);
    *bytes = core_cache_bytes(&worker->host->topology, 0, level);
    if (*below == 0 || *bytes == 0) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "the system reports no L%u, or not its size; --curve shows the levels that there are",
                    *bytes == 0 ? level : level - 1);
    }
    return *bytes >= sweep_l2s[0] * *below ||
           FAIL(error, CAUSE_UNSUPPORTED,
                "the L%u is too little larger than the L%u to be told from it; --curve shows both", level,
                level - 1);
}

static bool l1(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    return measure_fixed(worker, L1_SET_BYTES, outcome, error);
}

static bool l2(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    uint64_t below = 0;
    uint64_t bytes = 0;
    return find_sizes(worker, 2, &below, &bytes, error) &&
           measure_fixed(worker, MIN(L2_SET_L1S * below, bytes * 3 / 4), outcome, error);
}

/* What a miss in every cache takes, without the cost of setting up memory that is larger than them. */
static double time_flushed(const WorkingSet *set) {
    double laps[FLUSHED_LAPS];
    for (uint64_t lap = 0; lap < FLUSHED_LAPS; lap++) {
        Chase chase = chase_build(set->memory, set->bytes, CHASE_SPARSE_BYTES, lap);
        chase_flush(&chase);
        laps[lap] = chase_time(&chase, chase.nodes);
    }
    return summarise(laps, FLUSHED_LAPS).median;
}

typedef struct {
    WorkingSet set;
    uint64_t l2_bytes, l3_bytes;
    double memory_ns;
    Plateau plateau;
} Search;

static WorkingSet part_at(const Search *search, size_t point) {
    return (WorkingSet){search->set.memory, sweep_l2s[point] * search->l2_bytes};
}

/* Uses `outcome` for its trials, and leaves it without samples. */
static bool sweep(Search *search, Outcome *outcome, Error *error) {
    double ns[COUNT_OF(sweep_l2s)];
    search->plateau = (Plateau){false, 0};
    for (size_t i = 0;
         i < COUNT_OF(ns) && part_at(search, i).bytes <= search->set.bytes && !search->plateau.is_flat; i++) {
        if (!working_set_sample(part_at(search, i), SWEEP_POINT_SECONDS, outcome, error)) {
            return false;
        }
        ns[i] = summarise(outcome->samples, outcome->count).median;
        outcome->count = 0;
        search->plateau = plateau_find(ns, i + 1, search->memory_ns);
    }
    return true;
}

static void note_plateau(const Search *search, Outcome *outcome) {
    const uint64_t bytes = part_at(search, search->plateau.point).bytes;
    const bool is_flat = search->plateau.is_flat;
    /* Not outcome->bytes, which is part of a result's identity, while this varies from run to run. */
    json_put_integer(outcome->facts, "working_set_bytes", (int64_t)bytes);
    json_put_flag(outcome->facts, "plateau", is_flat);
    outcome_detail(outcome, "in %s of %s%s", format_size(bytes).text, format_size(search->l3_bytes).text,
                   is_flat ? "" : ", where latency rises least, for want of a plateau");
    working_set_note_pages(&search->set, outcome);
}

static bool measure_plateau(Search *search, const Topology *topology, Outcome *outcome, Error *error) {
    for (uint32_t attempt = 0; attempt < SWEEP_ATTEMPTS; attempt++) {
        search->memory_ns = time_flushed(&search->set);
        if (!sweep(search, outcome, error)) {
            return false;
        }
        note_plateau(search, outcome);
        if (!working_set_measure(part_at(search, search->plateau.point), topology, PASS_SECONDS, outcome,
                                 error)) {
            return false;
        }
        if (plateau_is_below_memory(summarise(outcome->samples, outcome->count).median, search->memory_ns)) {
            return true;
        }
        outcome->count = 0;
        json_object_clear(outcome->facts);
    }
    return FAIL(error, CAUSE_UNSUPPORTED,
                "beyond the L2 it was nearly as slow as memory, so others may be filling the L3; "
                "try again when the host is idle, or see --curve");
}

/* A guest, or a job beside others, may get a small part of the L3 that is advertised. */
static bool l3(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    const Topology *const topology = &worker->host->topology;
    Search search = {0};
    if (!find_sizes(worker, 3, &search.l2_bytes, &search.l3_bytes, error)) {
        return false;
    }
    const uint64_t bytes = MIN(part_at(&search, COUNT_OF(sweep_l2s) - 1).bytes, search.l3_bytes);
    if (!working_set_create(&search.set, topology, bytes, PAGES_HUGE, topology->shape.home_node, error)) {
        return false;
    }
    const bool ok = measure_plateau(&search, topology, outcome, error);
    working_set_free(&search.set);
    return ok;
}

static const Row rows[] = {
    {"l1", "L1 hit", SECTION_CPU, l1, 1.5, "4 cycles", .repeats = true},
    {"l2", "L2 hit", SECTION_CPU, l2, 5, "12 to 17 cycles", .repeats = true},
    {"l3", "L3 hit, line unshared", SECTION_CPU, l3, 16, "42 cycles", .repeats = true},
    {"l3-shared", "Line shared in another core", SECTION_CPU, coherence_shared, 25, "65 cycles",
     .repeats = true},
    {"l3-modified", "Line modified in another core", SECTION_CPU, coherence_modified, 29, "75 cycles",
     .repeats = true},
    {"l3-remote", "Line modified on another socket", SECTION_CPU, coherence_remote, 40,
     "100 to 300 cycles, or 40 to 116 ns", .repeats = true},
    {"socket-hop", "Hop to another socket", SECTION_CPU, .quoted_ns = 40, .from = "l3-remote",
     .minus = "l3-modified"},
    {CORE_PAIR, "Ping-pong on one line, one way", SECTION_CPU, coherence_ping_pong, .each = EACH_CORE_PAIR},
};

const RowTable cache_rows = {rows, COUNT_OF(rows)};
