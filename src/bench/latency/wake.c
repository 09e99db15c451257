/* The rows for waking a thread on another core that spins, sleeps, or sleeps in a given idle state. */
#include "bench/latency/chains.h"
#include "bench/latency/cpu_probes.h"
#include "bench/latency/idle.h"
#include "bench/latency/pinned_threads.h"
#include "bench/latency/random.h"
#include "bench/latency/rows.h"
#include "bench/latency/timing.h"
#include "os/thread.h"

#include <math.h>
#include <string.h>

#define FOLLOWER 1
/* Long enough for the follower to have reached its loop. */
#define SPINNING_GAP_SECONDS 2e-6
/* A sample is the mean of several wakes, since one may be shorter than a tick of the clock. */
#define SPINNING_WAKES 16
/* A random delay of up to about 0.3 us keeps the signals out of step with the clock's ticks. */
#define DITHER_LAPS 16
/* Well past the 0.2 ms for which KVM polls before it lets a virtual CPU sleep. */
#define IDLE_GAP_SECONDS 1e-3
#define IDLE_PASS_SECONDS 0.05

/* To reach an idle state, the gap between wakes starts a little over the state's residency, doubles a few
 * times, and starts again. The shortest gap lets a thread fall asleep; the longest exceeds any residency. */
#define GAP_MARGIN 1.25
#define SHORTEST_GAP_SECONDS 5e-6
#define LONGEST_GAP_SECONDS 10e-3
#define GAP_DOUBLINGS 4
/* The menu governor predicts from the last eight sleeps. A gap is kept while a quarter of a round's wakes
 * come from the wanted state. */
#define ROUND_WAKES 24
#define ROUND_HITS (ROUND_WAKES / 4)
#define STATE_SAMPLES 200
#define STATE_SECONDS 0.25

typedef struct {
    SpinCounter ready, sent;
    WakeEvent event;
    bool sleeps;
    /* Written by the follower, once it has read the time. */
    double woke;
    _Atomic int32_t slept_on, woke_on;        /* a core may have several CPUs */
    _Alignas(CHASE_PAIR_BYTES) uint64_t seed; /* the leader's */
} WakeSignal;

static void wait_for_signals(PinnedThreads *threads, uint32_t thread) {
    WakeSignal *const signal = threads->context;
    for (uint64_t turn = 1; pinned_threads_wait(threads, &threads->started, turn); turn++) {
        const int32_t cpu = core_confirm(threads->probe->topology, thread);
        spin_counter_set(&signal->ready, turn);
        if (signal->sleeps) {
            os_wake_event_wait(&signal->event);
        } else {
            pinned_threads_wait(threads, &signal->sent, turn);
        }
        signal->woke = os_now();
        signal->slept_on = cpu;
        signal->woke_on = core_confirm(threads->probe->topology, thread);
        spin_counter_set(&threads->finished, turn);
    }
}

/* The leader spins through the gap, so that only the follower's core goes idle. */
static double time_wake(PinnedThreads *threads, double gap) {
    WakeSignal *const signal = threads->context;
    const bool sleeps = signal->sleeps;
    const uint64_t turn = threads->started.count + 1;
    spin_counter_set(&threads->started, turn);
    pinned_threads_wait(threads, &signal->ready, turn);
    for (const double end = os_now() + gap; os_now() < end;) {
    }
    chain_integer_add(random_next(&signal->seed) % DITHER_LAPS);
    const double sent = os_now();
    if (sleeps) {
        os_wake_event_signal(&signal->event);
    } else {
        spin_counter_set(&signal->sent, turn);
    }
    pinned_threads_wait(threads, &threads->finished, turn);
    return threads->stopping ? NAN : (signal->woke - sent) * GIGA;
}

static bool sample_wakes(PinnedThreads *threads) {
    const bool sleeps = ((WakeSignal *)threads->context)->sleeps;
    const uint32_t wakes = sleeps ? 1 : SPINNING_WAKES;
    const double deadline = os_now() + (sleeps ? IDLE_PASS_SECONDS : BATCH_PASS_SECONDS);
    while (probe_wants_more(threads->probe, BATCH_LEAST_SAMPLES, deadline)) {
        double sum = 0;
        for (uint32_t i = 0; i < wakes; i++) {
            sum += time_wake(threads, sleeps ? IDLE_GAP_SECONDS : SPINNING_GAP_SECONDS);
        }
        probe_add_sample(threads->probe, sum / wakes);
    }
    return true;
}

/* Adds the wakes from the wanted state as samples, and returns how many. The follower spins while its idle
 * counters are read, so they change only during the gap. */
static uint32_t run_round(PinnedThreads *threads, const IdleStates *states, int32_t wanted, double gap) {
    const WakeSignal *const signal = threads->context;
    uint32_t hits = 0;
    IdleUsage before = idle_usage(states);
    for (uint32_t i = 0; i < ROUND_WAKES; i++) {
        const double ns = time_wake(threads, gap);
        const IdleUsage after = idle_usage(states);
        if (!isnan(ns) && signal->slept_on == states->cpu && signal->woke_on == states->cpu &&
            idle_state_used(states, &before, &after) == wanted) {
            probe_add_sample(threads->probe, ns);
            hits++;
        }
        before = after;
    }
    return hits;
}

static bool sample_state(PinnedThreads *threads) {
    const WakeSignal *const signal = threads->context;
    Probe *const probe = threads->probe;
    IdleStates states = idle_states(threads->cpus[FOLLOWER]);
    int32_t wanted = 0;
    while (wanted < (int32_t)states.count &&
           strcmp(states.states[wanted].name.text, probe->result->target) != 0) {
        wanted++;
    }
    if (wanted == (int32_t)states.count) {
        return SKIP(probe, "CPU %d, which was to sleep, does not have this idle state", states.cpu);
    }
    const IdleState *const state = &states.states[wanted];
    if (state->is_disabled) {
        return SKIP(probe, "this idle state is disabled; root can run cpupower idle-set -e %d", wanted);
    }
    const double first_gap = fmax(state->residency_us * 1e-6 * GAP_MARGIN, SHORTEST_GAP_SECONDS);
    const double deadline = os_now() + STATE_SECONDS;
    uint32_t misses = 0;
    do {
        const double gap = fmin(first_gap * BIT(misses % (GAP_DOUBLINGS + 1)), LONGEST_GAP_SECONDS);
        misses += run_round(threads, &states, wanted, gap) < ROUND_HITS;
        states.cpu = signal->woke_on;
    } while (probe->result->base.sample_count < STATE_SAMPLES && os_now() < deadline);
    if (probe->result->base.sample_count < INTERVAL_MIN_SAMPLES) {
        return SKIP(
            probe,
            "the kernel seldom or never chose this idle state; a busy core, its governor or a limit set "
            "through /dev/cpu_dma_latency can rule it out");
    }
    probe->result->declared_ns = state->latency_us * 1e3;
    probe_add_detail(probe, "only wakes that the kernel counted for this state");
    return true;
}

static bool run_wakes(Probe *probe, bool (*lead)(PinnedThreads *threads), bool sleeps) {
    WakeSignal signal = {.sleeps = sleeps};
    if (!os_wake_event_open(&signal.event)) {
        return FAIL(probe->error, CAUSE_NO_ROOM,
                    "the system would not make an object for a thread to wait on");
    }
    const bool ok = pinned_threads_run(
        &(PinnedThreads){probe, lead, wait_for_signals, &signal, .count = 2, .cores = {0, FOLLOWER}});
    os_wake_event_close(&signal.event);
    return ok;
}

static bool measure_spinning(Probe *probe) {
    probe_add_detail(probe, "core 1 polls a flag that core 0 sets, one clock read included");
    return run_wakes(probe, sample_wakes, false);
}

static bool measure_idle(Probe *probe) {
    probe_add_detail(probe, "core 0 wakes a thread on core 1 after %.0f ms, interrupt and scheduler included",
                     IDLE_GAP_SECONDS * 1e3);
    return run_wakes(probe, sample_wakes, true);
}

static bool measure_state(Probe *probe) {
    if (probe->result->target[0] == '\0') {
        return SKIP(
            probe, "the system shows no idle states, which takes Linux with a cpuidle driver; see wake-idle");
    }
    return run_wakes(probe, sample_state, true);
}

const LatencyRow wake_rows[] = {
    {"wake-spinning", "Wake a spinning thread", SECTION_CPU, measure_spinning, .multi_pass = true},
    {"wake-idle", "Wake a sleeping thread", SECTION_CPU, measure_idle, .multi_pass = true},
    {"wake-state", "Wake from an idle state", SECTION_CPU, measure_state,
     .quoted_also = "0.5 us from C1, 15 us from C3, 30 us from C6", .scope = ROW_PER_IDLE_STATE},
    {"avx-warm-up", "Warm up the AVX units", SECTION_CPU, measure_avx_warm_up, 14000,
     .quoted_also = "on Skylake, whose units sleep after about 675 us"},
    {0}};
