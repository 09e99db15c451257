/* The time from one core's call to another's answer, when that one spins, sleeps, or sleeps in a given state.
 */
#include "bench/latency/batch.h"
#include "bench/latency/chains.h"
#include "bench/latency/core.h"
#include "bench/latency/idle.h"
#include "bench/latency/rows.h"
#include "bench/latency/thread_pair.h"
#include "inventory/cores.h"
#include "os/system.h"
#include "os/thread.h"
#include "util/statistics.h"

#include <math.h>
#include <string.h>

/* Long enough for the follower to have reached its loop. */
#define SPINNING_GAP_SECONDS 2e-6
/* A sample is the mean of several wakes, since one may be shorter than a tick of the clock. */
#define SPINNING_WAKES 16
/* Up to about 0.3 us of delay, so that calls do not keep step with those ticks. */
#define DITHER_LAPS 16
/* Well past the 0.2 ms for which KVM polls before it lets a virtual CPU sleep. */
#define IDLE_GAP_SECONDS 1e-3
#define IDLE_PASS_SECONDS 0.05

/* Gaps for a state double from a little over its declared residency, and then start again. The shortest
 * leaves a thread the time to fall asleep; the longest is past any known residency. */
#define GAP_MARGIN 1.25
#define SHORTEST_GAP_SECONDS 5e-6
#define LONGEST_GAP_SECONDS 10e-3
#define GAP_DOUBLINGS 4
/* The menu governor predicts from the last eight sleeps. A gap is kept while a quarter of a round hits. */
#define ROUND_WAKES 24
#define ROUND_HITS (ROUND_WAKES / 4)
#define STATE_SAMPLES 200
#define STATE_SECONDS 0.25

typedef struct {
    Baton ready, called;
    WakeEvent event;
    bool sleeps;
    /* Written by the follower, once it has read the time. */
    double woke;
    _Atomic int32_t slept_on, woke_on; /* a core may have several CPUs */
} Sleeper;

typedef struct {
    Sleeper sleeper;
    const Task *task;
    Outcome *outcome;
    uint64_t seed;
    Error error;
} Waking;

static void wait_for_call(Duet *duet, uint64_t turn) {
    Sleeper *const sleeper = &((Waking *)duet->context)->sleeper;
    const int32_t cpu = core_confirm(duet->crew.topology, FOLLOWER);
    baton_pass(&sleeper->ready, turn);
    if (sleeper->sleeps) {
        os_wake_event_wait(&sleeper->event);
    } else {
        crew_await(&duet->crew, &sleeper->called, turn);
    }
    sleeper->woke = os_now();
    sleeper->slept_on = cpu;
    sleeper->woke_on = core_confirm(duet->crew.topology, FOLLOWER);
}

/* The leader spins through the gap, so that only the follower's core goes idle. */
static double time_wake(Duet *duet, double gap) {
    Waking *const waking = duet->context;
    Sleeper *const sleeper = &waking->sleeper;
    const bool sleeps = sleeper->sleeps;
    const uint64_t turn = duet_ask(duet);
    crew_await(&duet->crew, &sleeper->ready, turn);
    for (const double end = os_now() + gap; os_now() < end;) {
    }
    chain_integer_add(batch_random(&waking->seed) % DITHER_LAPS);
    const double called = os_now();
    if (sleeps) {
        os_wake_event_signal(&sleeper->event);
    } else {
        baton_pass(&sleeper->called, turn);
    }
    duet_await(duet);
    return duet->crew.dismissed ? NAN : (sleeper->woke - called) * GIGA;
}

static void sample_wakes(Duet *duet, double gap, uint32_t wakes, double seconds) {
    Outcome *const outcome = ((Waking *)duet->context)->outcome;
    for (const double deadline = os_now() + seconds;
         outcome_wants_more(outcome, BATCH_LEAST_SAMPLES, deadline);) {
        double sum = 0;
        for (uint32_t i = 0; i < wakes; i++) {
            sum += time_wake(duet, gap);
        }
        outcome_add(outcome, sum / wakes);
    }
}

static void lead_spinning(Duet *duet) {
    sample_wakes(duet, SPINNING_GAP_SECONDS, SPINNING_WAKES, BATCH_PASS_SECONDS);
}

static void lead_idle(Duet *duet) {
    sample_wakes(duet, IDLE_GAP_SECONDS, 1, IDLE_PASS_SECONDS);
}

/* Keeps the wakes from that state, and returns how many. The follower spins while its counters are read, so
 * they move only during the gap. */
static uint32_t run_round(Duet *duet, const IdleStates *states, int32_t wanted, double gap) {
    Waking *const waking = duet->context;
    uint32_t hits = 0;
    IdleUsage before = idle_usage(states);
    for (uint32_t i = 0; i < ROUND_WAKES; i++) {
        const double ns = time_wake(duet, gap);
        const IdleUsage after = idle_usage(states);
        if (!isnan(ns) && waking->sleeper.slept_on == states->cpu && waking->sleeper.woke_on == states->cpu &&
            idle_state_used(states, &before, &after) == wanted) {
            outcome_add(waking->outcome, ns);
            hits++;
        }
        before = after;
    }
    return hits;
}

static bool sample_state(Duet *duet, IdleStates *states, int32_t wanted, Error *error) {
    Waking *const waking = duet->context;
    Outcome *const outcome = waking->outcome;
    const IdleState *const state = &states->states[wanted];
    if (state->is_disabled) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "this idle state is disabled; root can run cpupower idle-set -e %d", wanted);
    }
    const double first_gap = fmax(state->residency_us * 1e-6 * GAP_MARGIN, SHORTEST_GAP_SECONDS);
    const double deadline = os_now() + STATE_SECONDS;
    uint32_t misses = 0;
    do {
        const double gap = fmin(first_gap * BIT(misses % (GAP_DOUBLINGS + 1)), LONGEST_GAP_SECONDS);
        misses += run_round(duet, states, wanted, gap) < ROUND_HITS;
        states->cpu = waking->sleeper.woke_on;
    } while (outcome->count < STATE_SAMPLES && os_now() < deadline);
    if (outcome->count < INTERVAL_MIN_SAMPLES) {
        return FAIL(
            error, CAUSE_UNSUPPORTED,
            "the kernel seldom or never chose this idle state; a busy core, its governor or a limit set "
            "through /dev/cpu_dma_latency can rule it out");
    }
    json_put_real(outcome->facts, "declared_ns", state->latency_us * 1e3);
    outcome_detail(outcome, "only wakes that the kernel counted for this state");
    return true;
}

static void lead_state(Duet *duet) {
    Waking *const waking = duet->context;
    IdleStates states = idle_states(duet->crew.cpus[FOLLOWER]);
    for (uint32_t i = 0; i < states.count; i++) {
        if (strcmp(states.states[i].name.text, waking->task->target) == 0) {
            sample_state(duet, &states, (int32_t)i, &waking->error);
            return;
        }
    }
    error_set(&waking->error, CAUSE_UNSUPPORTED, "CPU %d, which was to sleep, does not have this idle state",
              states.cpu);
}

static bool run_wakes(WorkerContext *worker, Waking *waking, void (*lead)(Duet *duet), Error *error) {
    if (!os_wake_event_open(&waking->sleeper.event)) {
        return FAIL(error, CAUSE_NO_ROOM, "the system would not make an object for a thread to wait on");
    }
    Duet duet = {.lead = lead, .follow = wait_for_call, .context = waking};
    const bool ran = duet_run(worker, &duet, &waking->error);
    os_wake_event_close(&waking->sleeper.event);
    *error = waking->error;
    return ran && error->cause == CAUSE_NONE;
}

static bool probe_spinning(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    outcome_detail(outcome, "core 1 polls a flag that core 0 sets, one clock read included");
    return run_wakes(worker, &(Waking){.task = task, .outcome = outcome}, lead_spinning, error);
}

static bool probe_idle(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    outcome_detail(outcome, "core 0 wakes a thread on core 1 after %.0f ms, interrupt and scheduler included",
                   IDLE_GAP_SECONDS * 1e3);
    return run_wakes(worker, &(Waking){.sleeper.sleeps = true, .task = task, .outcome = outcome}, lead_idle,
                     error);
}

static bool probe_state(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    if (task->target[0] == '\0') {
        return FAIL(
            error, CAUSE_UNSUPPORTED,
            "the system shows no idle states, which takes Linux with a cpuidle driver; see wake-idle");
    }
    return run_wakes(worker, &(Waking){.sleeper.sleeps = true, .task = task, .outcome = outcome}, lead_state,
                     error);
}

static const Row rows[] = {
    {"wake-spinning", "Wake a spinning thread", SECTION_CPU, probe_spinning, .repeats = true},
    {"wake-idle", "Wake a sleeping thread", SECTION_CPU, probe_idle, .repeats = true},
    {"wake-state", "Wake from an idle state", SECTION_CPU, probe_state,
     .quoted_also = "0.5 us from C1, 15 us from C3, 30 us from C6", .each = EACH_IDLE_STATE},
    {"avx-warm-up", "Warm up the AVX units", SECTION_CPU, probe_avx_warm_up, 14000,
     .quoted_also = "on Skylake, whose units sleep after about 675 us"},
};

const RowTable wake_rows = {rows, COUNT_OF(rows)};

bool idle_state_name(uint32_t index, Label *name) {
    const IdleStates states = idle_states(0);
    if (index < states.count) {
        *name = states.states[index].name;
    }
    return index < states.count;
}
