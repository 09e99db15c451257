/* What one core does by itself: arithmetic, branches, locks and compression. */
#include "bench/latency/core.h"

#include "bench/latency/batch.h"
#include "bench/latency/chains.h"
#include "bench/latency/cycle.h"
#include "bench/latency/rows.h"
#include "inventory/sysfs.h"
#include "os/system.h"
#include "util/statistics.h"

#include <math.h>

/* A counter that is read in user space takes 15 to 50 ns; a system call or a timer chip, hundreds or more. */
#define SLOW_CLOCK_NS 150
/* 32,768 branches, whose outcomes fit L1 and whose misses take about 0.1 ms. */
#define BRANCH_WORDS 512
/* As many taken as among random outcomes, but always the same ones. */
#define PREDICTABLE_WORD UINT64_C(0x9C3A5E61B4D2870F)
/* One to train the predictor, and two in case of an interrupt. */
#define BASELINE_RUNS 3

static void read_clock(void *context, uint64_t laps) {
    (void)context;
    for (uint64_t lap = 0; lap < laps; lap++) {
        os_now();
    }
}

static bool probe_clock_read(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)worker, (void)task, (void)error;
    batch_sample(outcome, read_clock, NULL, 1);
    const SystemPath sources = system_path("/sys/devices/system/clocksource/clocksource0");
    const Label source = os_has_unix_tree() ? sysfs_text(sources.text, "current_clocksource") : (Label){{0}};
    const bool is_slow = summarise(outcome->samples, outcome->count).median > SLOW_CLOCK_NS;
    json_put_text(outcome->facts, "clock_source", source.text);
    json_put_flag(outcome->facts, "slow_clock", is_slow);
    outcome_detail(outcome, "the monotonic clock%s%s", source.text[0] != '\0' ? " from " : "", source.text);
    if (is_slow) {
        outcome_detail(outcome, "which is slow here and adds to every row that times single events");
    }
    return true;
}

typedef struct {
    Chain chain;
    bool is_wrong;
} Arithmetic;

static void run_chain(void *context, uint64_t laps) {
    Arithmetic *const arithmetic = context;
    arithmetic->is_wrong |= arithmetic->chain(laps) != laps * CHAIN_LAP_STEPS;
}

static bool sample_chain(Chain chain, Outcome *outcome, Error *error) {
    Arithmetic arithmetic = {.chain = chain};
    batch_sample(outcome, run_chain, &arithmetic, CHAIN_LAP_STEPS);
    outcome_detail(outcome, "a dependent chain of doubles");
    return !arithmetic.is_wrong || FAIL(error, CAUSE_CORRUPT, "exact arithmetic gave a wrong result");
}

static bool probe_add(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)worker, (void)task;
    return sample_chain(chain_fp_add, outcome, error);
}

static bool probe_multiply(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)worker, (void)task;
    return sample_chain(chain_fp_multiply, outcome, error);
}

static bool probe_fma(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)worker, (void)task;
    if (!chain_has_fma()) {
        return FAIL(
            error, CAUSE_UNSUPPORTED,
            "this CPU has no FMA instructions; in a virtual machine, pass the host's CPU type through");
    }
    return sample_chain(chain_fp_fma, outcome, error);
}

static double time_branches(const uint64_t words[BRANCH_WORDS]) {
    const double start = os_now();
    chain_branches(words, BRANCH_WORDS);
    return (os_now() - start) * GIGA;
}

/* Whatever a predictor does, it misses half of a run of outcomes that it has never seen. */
static double time_mispredict(uint64_t *seed) {
    uint64_t predictable[BRANCH_WORDS];
    uint64_t random[BRANCH_WORDS];
    for (size_t i = 0; i < BRANCH_WORDS; i++) {
        predictable[i] = PREDICTABLE_WORD;
        random[i] = batch_random(seed);
    }
    double baseline = INFINITY;
    for (uint32_t run = 0; run < BASELINE_RUNS; run++) {
        baseline = fmin(baseline, time_branches(predictable));
    }
    return fmax(time_branches(random) - baseline, 0) / (BRANCH_WORDS * 64 / 2.0);
}

static bool probe_mispredict(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)worker, (void)task, (void)error;
    uint64_t seed = 0;
    const double cycle_before = cycle_ns();
    const double deadline = os_now() + BATCH_PASS_SECONDS;
    while (outcome_wants_more(outcome, BATCH_LEAST_SAMPLES, deadline)) {
        outcome_add(outcome, time_mispredict(&seed));
    }
    outcome->cycle_ns = (cycle_before + cycle_ns()) / 2;
    outcome_detail(outcome, "random outcomes less predictable ones, for each miss");
    return true;
}

static const Row rows[] = {
    {"clock-read", "Reading the clock", SECTION_CPU, probe_clock_read, .repeats = true},
    {"fp-add", "Floating-point add", SECTION_CPU, probe_add, 1.5, "4 cycles", .repeats = true},
    {"fp-multiply", "Floating-point multiply", SECTION_CPU, probe_multiply, 1.5, "4 cycles", .repeats = true},
    {"fp-fma", "Fused multiply-add", SECTION_CPU, probe_fma, 1.5, "4 cycles", .repeats = true},
    {"branch-mispredict", "Branch mispredict", SECTION_CPU, probe_mispredict, 6, "15 to 20 cycles",
     .repeats = true},
    {"pipeline-depth", "Pipeline depth, as the time to refill it", SECTION_CPU, .from = "branch-mispredict"},
    {"mutex", "Mutex lock and unlock", SECTION_CPU, probe_mutex, 25, .repeats = true},
    {"mutex-handover", "Mutex last held by another core", SECTION_CPU, probe_mutex_handover, .repeats = true},
    {"snappy-1k", "Compress 1 KiB with Snappy", SECTION_CPU, probe_snappy, 3000, .repeats = true},
};

const RowTable core_rows = {rows, COUNT_OF(rows)};
