#include "bench/latency/batch.h"
#include "bench/latency/chase.h"
#include "bench/latency/core.h"
#include "bench/latency/cycle.h"
#include "bench/latency/thread_pair.h"
#include "os/system.h"
#include "os/thread.h"

/* A lap is then hundreds of clock reads long, and the lines still fit any L1. */
#define GUARDS 256
/* Far enough apart for prefetchers that fetch a line's surroundings, and spread over the cache's sets. */
#define GUARD_STRIDE (KIB + CHASE_LINE_BYTES)

static void lock_and_unlock(void *mutex, uint64_t laps) {
    for (uint64_t lap = 0; lap < laps; lap++) {
        os_mutex_lock(mutex);
        os_mutex_unlock(mutex);
    }
}

bool probe_mutex(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    if (thread_pool_grow(worker->host->pool, 2) < 2) {
        return FAIL(error, CAUSE_NO_ROOM,
                    "a second thread could not be started, and without one the C library skips the atomic "
                    "operations; raise the limit on processes");
    }
    _Alignas(CHASE_LINE_BYTES) Mutex mutex;
    os_mutex_init(&mutex);
    batch_sample(outcome, lock_and_unlock, &mutex, 1);
    outcome_detail(outcome, "an uncontended %s, with a second thread alive", os_mutex_name);
    return true;
}

/* A mutex and what it guards. The way to the next is in the same line, so no two lines travel at once. */
typedef struct Guard {
    struct Guard *next;
    uint64_t visits;
    Mutex mutex;
} Guard;

_Static_assert(sizeof(Guard) <= CHASE_LINE_BYTES, "a guard must travel as one line");

typedef struct {
    Guard *first;
    uint64_t laps;
    Outcome *outcome;
} Handover;

static void visit_guards(Guard *guard) {
    for (uint32_t i = 0; i < GUARDS; i++) {
        os_mutex_lock(&guard->mutex);
        guard->visits++;
        Guard *const next = guard->next;
        os_mutex_unlock(&guard->mutex);
        guard = next;
    }
}

static void take_guards_away(Duet *duet, uint64_t turn) {
    (void)turn;
    visit_guards(((Handover *)duet->context)->first);
}

static void take_guards_back(Duet *duet) {
    Handover *const handover = duet->context;
    const double clock = clock_read_ns();
    handover->outcome->cycle_ns = cycle_ns();
    const double deadline = os_now() + BATCH_PASS_SECONDS;
    while (outcome_wants_more(handover->outcome, BATCH_LEAST_SAMPLES, deadline)) {
        duet_ask(duet);
        duet_await(duet);
        const double start = os_now();
        visit_guards(handover->first);
        outcome_add(handover->outcome, ((os_now() - start) * GIGA - clock) / GUARDS);
        handover->laps += 2;
    }
}

bool probe_mutex_handover(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)task;
    const uint64_t bytes = GUARDS * GUARD_STRIDE;
    uint8_t *const memory = os_map_memory(bytes, true, NO_NODE);
    if (memory == NULL) {
        return FAIL(error, CAUSE_NO_ROOM, "there is no memory for the mutexes");
    }
    const Chase chase = chase_build(memory, bytes, GUARD_STRIDE, 1);
    for (uint32_t i = 0; i < GUARDS; i++) {
        os_mutex_init(&((Guard *)chase_node(&chase, i))->mutex);
    }
    Handover handover = {.first = chase.at, .outcome = outcome};
    Duet duet = {.lead = take_guards_back, .follow = take_guards_away, .context = &handover};
    bool ok = duet_run(worker, &duet, error);
    for (uint32_t i = 0; ok && i < GUARDS; i++) {
        ok = ((Guard *)chase_node(&chase, i))->visits == handover.laps ||
             FAIL(error, CAUSE_CORRUPT, "an update that was made under a mutex was lost");
    }
    os_unmap_memory(memory, bytes);
    outcome_detail(outcome, "lock, update and unlock on core 0 after core 1, with no sleeping");
    return ok;
}
