/* The rows for what one core does by itself: arithmetic, branches, locks and compression. */

#include "bench/latency/chains.h"
#include "bench/latency/cpu_probes.h"
#include "bench/latency/random.h"
#include "bench/latency/rows.h"
#include "bench/latency/timing.h"
#include "os/sysfs.h"

#include <math.h>

/* A counter that is read in user space takes 15 to 50 ns; a system call or a timer chip, hundreds or more. */
#define SLOW_CLOCK_NS 150
/* 32,768 branches, whose outcomes fit L1 and whose misses take about 0.1 ms. */
#define BRANCH_WORDS 512
/* Half of its branches are taken, as with random words, but always the same ones. */
#define PREDICTABLE_WORD UINT64_C(0x9C3A5E61B4D2870F)
/* One run trains the predictor, and two more allow for an interrupt. */
#define BASELINE_RUNS 3

static void read_clock(void *context, uint64_t laps) {
    (void)context;
    for (uint64_t lap = 0; lap < laps; lap++) {
        os_now();
    }
}

static bool measure_clock_read(Probe *probe) {
    batch_sample(probe, read_clock, NULL, 1);
    const SystemPath sources = system_path("/sys/devices/system/clocksource/clocksource0");
    const SysfsText source = sysfs_text(sources.text, "current_clocksource");
    const bool is_slow = probe_median(probe) > SLOW_CLOCK_NS;
    text_assign(&probe->result->clock_source, "%s", source.text);
    probe->result->slow_clock = flag_fact(true, is_slow);
    probe_add_detail(probe, "the monotonic clock%s%s", source.text[0] != '\0' ? " from " : "", source.text);
    if (is_slow) {
        probe_add_detail(probe, "which is slow here and adds to every row that times single events");
    }
    return true;
}

typedef struct {
    CpuChain chain;
    bool is_wrong;
} Arithmetic;

static void run_chain(void *context, uint64_t laps) {
    Arithmetic *const arithmetic = context;
    arithmetic->is_wrong |= arithmetic->chain(laps) != laps * CHAIN_LAP_STEPS;
}

static bool measure_chain(Probe *probe) {
    const CpuChain chain = *(const CpuChain *)probe->params;
    if (chain == chain_fp_fma && !chain_has_fma()) {
        return SKIP(
            probe,
            "this CPU has no FMA instructions; in a virtual machine, pass the host's CPU type through");
    }
    Arithmetic arithmetic = {.chain = chain};
    batch_sample(probe, run_chain, &arithmetic, CHAIN_LAP_STEPS);
    probe_add_detail(probe, "a dependent chain of doubles");
    return !arithmetic.is_wrong || FAIL(probe->error, CAUSE_CORRUPT, "exact arithmetic gave a wrong result");
}

static double time_branches(const uint64_t words[BRANCH_WORDS]) {
    const double start = os_now();
    chain_branches(words, BRANCH_WORDS);
    return (os_now() - start) * GIGA;
}

/* Any predictor misses half of a run of random outcomes that it has never seen. */
static double time_mispredict(uint64_t *seed) {
    uint64_t predictable[BRANCH_WORDS];
    uint64_t random[BRANCH_WORDS];
    for (size_t i = 0; i < BRANCH_WORDS; i++) {
        predictable[i] = PREDICTABLE_WORD;
        random[i] = random_next(seed);
    }
    double baseline = INFINITY;
    for (uint32_t run = 0; run < BASELINE_RUNS; run++) {
        baseline = fmin(baseline, time_branches(predictable));
    }
    return fmax(time_branches(random) - baseline, 0) / (BRANCH_WORDS * 64 / 2.0);
}

static bool measure_mispredict(Probe *probe) {
    uint64_t seed = 0;
    const double cycle_before = cycle_ns();
    const double deadline = os_now() + BATCH_PASS_SECONDS;
    while (probe_wants_more(probe, BATCH_LEAST_SAMPLES, deadline)) {
        probe_add_sample(probe, time_mispredict(&seed));
    }
    probe->cycle_ns = (cycle_before + cycle_ns()) / 2;
    probe_add_detail(probe, "random outcomes less predictable ones, for each miss");
    return true;
}

const LatencyRow core_rows[] = {
    {"clock-read", "Reading the clock", SECTION_CPU, measure_clock_read, .multi_pass = true},
    {"fp-add", "Floating-point add", SECTION_CPU, measure_chain, 1.5, "4 cycles",
     &(const CpuChain){chain_fp_add}, .multi_pass = true},
    {"fp-multiply", "Floating-point multiply", SECTION_CPU, measure_chain, 1.5, "4 cycles",
     &(const CpuChain){chain_fp_multiply}, .multi_pass = true},
    {"fp-fma", "Fused multiply-add", SECTION_CPU, measure_chain, 1.5, "4 cycles",
     &(const CpuChain){chain_fp_fma}, .multi_pass = true},
    {"branch-mispredict", "Branch mispredict", SECTION_CPU, measure_mispredict, 6, "15 to 20 cycles",
     .multi_pass = true},
    {"pipeline-depth", "Pipeline depth, as the time to refill it", SECTION_CPU, .from = "branch-mispredict"},
    {"mutex", "Mutex lock and unlock", SECTION_CPU, measure_mutex, 25, .multi_pass = true},
    {"mutex-handover", "Mutex last held by another core", SECTION_CPU, measure_mutex_handover,
     .multi_pass = true},
    {"snappy-1k", "Compress 1 KiB with Snappy", SECTION_CPU, measure_snappy, 3000, .multi_pass = true},
    {0}};
