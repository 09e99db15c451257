/* The rows for hits in a core's own L1, L2 and L3. */
#include "bench/latency/chase.h"
#include "bench/latency/cpu_probes.h"
#include "bench/latency/rows.h"
#include "bench/latency/timing.h"
#include "bench/latency/working_set.h"
#include "util/units.h"

#include <math.h>

#define PASS_SECONDS 0.04
/* Fits any L1, even beside a busy SMT sibling. */
#define L1_SET_BYTES (8 * KIB)
/* The L2's working set, in L1s. Hardly a load hits the L1, and the first-level TLB still covers the set. */
#define L2_SET_L1S 4
#define SWEEP_POINT_SECONDS 0.003
/* Another job may fill the L3 for a moment, even between the sweep and the measurement. */
#define SWEEP_ATTEMPTS 3
#define FLUSHED_LAPS 5
/* The slowest L3s take about half as long as memory. */
#define CACHE_SHARE_OF_MEMORY 0.6
/* On a plateau, latency still rises this much a point, from fewer lower-level hits and more TLB misses. */
#define FLAT_RATIO 1.1

/* The working sets to try for the L3, in L2s. */
static const uint64_t sweep_l2s[] = {2, 3, 4, 6, 8, 12, 16};

static bool measure_fixed(Probe *probe, uint64_t bytes) {
    if (!working_set_create(probe, bytes, PAGES_HUGE, NO_NODE)) {
        return false;
    }
    probe->result->bytes = bytes;
    probe_add_detail(probe, "in %s", format_size(bytes).text);
    return working_set_measure(probe, PASS_SECONDS);
}

/* Gives the sizes of the cache at `level` and of the one below it. A working set must fall between them. */
static bool find_sizes(Probe *probe, uint32_t level, uint64_t *below, uint64_t *bytes) {
    *below = core_cache_bytes(probe->topology, 0, level - 1);
    *bytes = core_cache_bytes(probe->topology, 0, level);
    if (*below == 0 || *bytes == 0) {
        return SKIP(probe,
                    "the system reports no L%u, or not its size; --curve shows the levels that there are",
                    *bytes == 0 ? level : level - 1);
    }
    return *bytes >= sweep_l2s[0] * *below ||
           SKIP(probe, "the L%u is too little larger than the L%u to be told from it; --curve shows both",
                level, level - 1);
}

static bool measure_l1(Probe *probe) {
    return measure_fixed(probe, L1_SET_BYTES);
}

static bool measure_l2(Probe *probe) {
    uint64_t below = 0;
    uint64_t bytes = 0;
    return find_sizes(probe, 2, &below, &bytes) &&
           measure_fixed(probe, MIN(L2_SET_L1S * below, bytes * 3 / 4));
}

/* Times a miss in every cache by flushing, which is quicker than setting up memory that outsizes them. */
static double time_flushed(const Probe *probe) {
    double laps[FLUSHED_LAPS];
    for (uint64_t lap = 0; lap < FLUSHED_LAPS; lap++) {
        Chase chase = chase_build(probe->memory, probe->memory_bytes, CHASE_SPARSE_BYTES, lap);
        chase_flush(&chase);
        laps[lap] = chase_time(&chase, chase.nodes);
    }
    return summarise(laps, FLUSHED_LAPS).median;
}

static bool is_below_memory(double ns, double memory_ns) {
    return ns <= CACHE_SHARE_OF_MEMORY * memory_ns;
}

Plateau plateau_find(const double *ns, size_t count, double memory_ns) {
    Plateau best = {false, 0};
    double least_ratio = INFINITY;
    for (size_t i = 1; i < count; i++) {
        const double slower = fmax(ns[i - 1], ns[i]);
        const double ratio = slower / fmin(ns[i - 1], ns[i]);
        if (!is_below_memory(slower, memory_ns)) {
            continue;
        }
        if (ratio <= FLAT_RATIO) {
            return (Plateau){true, i};
        }
        if (ratio < least_ratio) {
            least_ratio = ratio;
            best = (Plateau){false, i};
        }
    }
    return best;
}

/* Tries rising sizes until the latency is flat, or twice in a row like memory's. Leaves the probe without
 * samples. */
static bool sweep(Probe *probe, uint64_t l2, double memory_ns, Plateau *plateau) {
    double ns[COUNT_OF(sweep_l2s)];
    for (size_t i = 0; i < COUNT_OF(ns) && sweep_l2s[i] * l2 <= probe->memory_bytes && !plateau->is_flat;
         i++) {
        if (!working_set_sample(probe, sweep_l2s[i] * l2, SWEEP_POINT_SECONDS)) {
            return false;
        }
        ns[i] = probe_median(probe);
        probe->result->base.sample_count = 0;
        *plateau = plateau_find(ns, i + 1, memory_ns);
        if (i > 0 && !is_below_memory(fmin(ns[i - 1], ns[i]), memory_ns)) {
            break;
        }
    }
    return true;
}

/* A guest, or a job beside others, may get only a small part of the L3, so the size is searched for. */
static bool measure_l3(Probe *probe) {
    LatencyResult *const result = probe->result;
    uint64_t l2 = 0;
    uint64_t l3 = 0;
    if (!find_sizes(probe, 3, &l2, &l3) ||
        !working_set_create(probe, MIN(sweep_l2s[COUNT_OF(sweep_l2s) - 1] * l2, l3), PAGES_HUGE,
                            probe->topology->layout.home_node)) {
        return false;
    }
    FoundSize found = probe->found;
    for (uint32_t attempt = 0; attempt < SWEEP_ATTEMPTS + (probe->found.bytes > 0 ? 1U : 0); attempt++) {
        const double memory_ns = time_flushed(probe);
        /* Later passes keep the first one's size for as long as it stays in the cache. */
        if (attempt > 0 || found.bytes == 0) {
            Plateau plateau = {false, 0};
            if (!sweep(probe, l2, memory_ns, &plateau)) {
                return false;
            }
            found = (FoundSize){sweep_l2s[plateau.point] * l2, plateau.is_flat};
        }
        /* Not `bytes`, which identifies a result: this size varies from run to run. */
        result->working_set_bytes = found.bytes;
        result->plateau = flag_fact(true, found.is_flat);
        text_assign(&result->detail, "in %s of %s%s", format_size(found.bytes).text, format_size(l3).text,
                    found.is_flat ? "" : ", where latency rises least, for want of a plateau");
        working_set_report_pages(probe);
        const PreemptionWatch watch = preemption_watch(probe->topology);
        if (!working_set_sample(probe, result->working_set_bytes, PASS_SECONDS)) {
            return false;
        }
        if (is_below_memory(probe_median(probe), memory_ns)) {
            preemption_report(&watch, probe);
            return true;
        }
        result->base.sample_count = 0;
    }
    return SKIP(probe, "beyond the L2 it was nearly as slow as memory, so others may be filling the L3; "
                       "try again when the host is idle, or see --curve");
}

const LatencyRow cache_rows[] = {
    {"l1", "L1 hit", SECTION_CPU, measure_l1, 1.5, "4 cycles", .multi_pass = true},
    {"l2", "L2 hit", SECTION_CPU, measure_l2, 5, "12 to 17 cycles", .multi_pass = true},
    {"l3", "L3 hit, line unshared", SECTION_CPU, measure_l3, 16, "42 cycles", .multi_pass = true},
    {0}};
