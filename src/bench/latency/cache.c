/* The rows for hits in a core's own L1, L2 and L3. */
#include "bench/latency/chase.h"
#include "bench/latency/plateau.h"
#include "bench/latency/preemption.h"
#include "bench/latency/rows.h"
#include "bench/latency/working_set.h"
#include "inventory/topology.h"
#include "util/units.h"

#define PASS_SECONDS 0.04
/* Fits any L1, even beside a busy SMT sibling. */
#define L1_SET_BYTES (8 * KIB)
/* The L2's working set, in L1s. Hardly a load hits the L1, and the first-level TLB still covers the set. */
#define L2_SET_L1S 4
#define SWEEP_POINT_SECONDS 0.003
/* Another job may fill the L3 for a moment, even between the sweep and the measurement. */
#define SWEEP_ATTEMPTS 3
#define FLUSHED_LAPS 5

/* The working sets to try for the L3, in L2s. */
static const uint64_t sweep_l2s[] = {2, 3, 4, 6, 8, 12, 16};

static bool measure_fixed(Probe *probe, uint64_t bytes, Error *error) {
    WorkingSet set;
    if (!working_set_create(&set, probe->topology, bytes, PAGES_HUGE, NO_NODE, error)) {
        return false;
    }
    probe->result->bytes = bytes;
    probe_add_detail(probe, "in %s", format_size(bytes).text);
    const bool ok = working_set_measure(set, PASS_SECONDS, probe, error);
    working_set_free(&set);
    return ok;
}

/* Gives the sizes of the cache at `level` and of the one below it. A working set must fall between them. */
static bool find_sizes(const Topology *topology, uint32_t level, uint64_t *below, uint64_t *bytes,
                       Error *error) {
    *below = core_cache_bytes(topology, 0, level - 1);
    *bytes = core_cache_bytes(topology, 0, level);
    if (*below == 0 || *bytes == 0) {
        return SKIP(error,
                    "the system reports no L%u, or not its size; --curve shows the levels that there are",
                    *bytes == 0 ? level : level - 1);
    }
    return *bytes >= sweep_l2s[0] * *below ||
           SKIP(error, "the L%u is too little larger than the L%u to be told from it; --curve shows both",
                level, level - 1);
}

static bool measure_l1(Probe *probe, Error *error) {
    return measure_fixed(probe, L1_SET_BYTES, error);
}

static bool measure_l2(Probe *probe, Error *error) {
    uint64_t below = 0;
    uint64_t bytes = 0;
    return find_sizes(probe->topology, 2, &below, &bytes, error) &&
           measure_fixed(probe, MIN(L2_SET_L1S * below, bytes * 3 / 4), error);
}

/* Times a miss in every cache by flushing, which is quicker than setting up memory that outsizes them. */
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
} PlateauSearch;

static WorkingSet part_at(const PlateauSearch *search, size_t point) {
    return (WorkingSet){search->set.memory, sweep_l2s[point] * search->l2_bytes};
}

/* Tries rising sizes until the latency is flat. Leaves the probe without samples. */
static bool sweep(PlateauSearch *search, Probe *probe, Error *error) {
    double ns[COUNT_OF(sweep_l2s)];
    search->plateau = (Plateau){false, 0};
    for (size_t i = 0;
         i < COUNT_OF(ns) && part_at(search, i).bytes <= search->set.bytes && !search->plateau.is_flat; i++) {
        if (!working_set_sample(part_at(search, i), SWEEP_POINT_SECONDS, probe, error)) {
            return false;
        }
        ns[i] = probe_median(probe);
        probe->result->base.sample_count = 0;
        search->plateau = plateau_find(ns, i + 1, search->memory_ns);
    }
    return true;
}

static void report_plateau(const PlateauSearch *search, Probe *probe) {
    LatencyResult *const result = probe->result;
    /* Not `bytes`, which identifies a result: this size varies from run to run. */
    result->working_set_bytes = part_at(search, search->plateau.point).bytes;
    result->plateau = flag_fact(true, search->plateau.is_flat);
    text_assign(&result->detail, "in %s of %s%s", format_size(result->working_set_bytes).text,
                format_size(search->l3_bytes).text,
                search->plateau.is_flat ? "" : ", where latency rises least, for want of a plateau");
    working_set_report_pages(&search->set, probe);
}

static bool measure_plateau(PlateauSearch *search, Probe *probe, Error *error) {
    for (uint32_t attempt = 0; attempt < SWEEP_ATTEMPTS; attempt++) {
        search->memory_ns = time_flushed(&search->set);
        if (!sweep(search, probe, error)) {
            return false;
        }
        report_plateau(search, probe);
        const PreemptionWatch watch = preemption_watch(probe->topology);
        if (!working_set_sample(part_at(search, search->plateau.point), PASS_SECONDS, probe, error)) {
            return false;
        }
        if (plateau_is_below_memory(probe_median(probe), search->memory_ns)) {
            preemption_report(&watch, probe);
            return true;
        }
        probe->result->base.sample_count = 0;
    }
    return SKIP(error, "beyond the L2 it was nearly as slow as memory, so others may be filling the L3; "
                       "try again when the host is idle, or see --curve");
}

/* A guest, or a job beside others, may get only a small part of the L3, so the size is searched for. */
static bool measure_l3(Probe *probe, Error *error) {
    const Topology *const topology = probe->topology;
    PlateauSearch search = {0};
    if (!find_sizes(topology, 3, &search.l2_bytes, &search.l3_bytes, error)) {
        return false;
    }
    const uint64_t bytes = MIN(part_at(&search, COUNT_OF(sweep_l2s) - 1).bytes, search.l3_bytes);
    if (!working_set_create(&search.set, topology, bytes, PAGES_HUGE, topology->layout.home_node, error)) {
        return false;
    }
    const bool ok = measure_plateau(&search, probe, error);
    working_set_free(&search.set);
    return ok;
}

const LatencyRow cache_rows[] = {
    {"l1", "L1 hit", SECTION_CPU, measure_l1, 1.5, "4 cycles", .multi_pass = true},
    {"l2", "L2 hit", SECTION_CPU, measure_l2, 5, "12 to 17 cycles", .multi_pass = true},
    {"l3", "L3 hit, line unshared", SECTION_CPU, measure_l3, 16, "42 cycles", .multi_pass = true},
    {0}};
