/* The probes of a mutex: one that stays on its core, and one that another core held last. */
#include "bench/latency/chase.h"
#include "bench/latency/cpu_probes.h"
#include "bench/latency/thread_pair.h"
#include "bench/latency/timing.h"
#include "os/thread.h"

/* A lap then lasts hundreds of clock reads, and the lines still fit any L1. */
#define LINES 256
/* Far enough apart for prefetchers that fetch a line's surroundings, and spread over the cache's sets. */
#define LINE_STRIDE (KIB + CHASE_LINE_BYTES)

static void lock_and_unlock(void *mutex, uint64_t laps) {
    for (uint64_t lap = 0; lap < laps; lap++) {
        os_mutex_lock(mutex);
        os_mutex_unlock(mutex);
    }
}

bool measure_mutex(Probe *probe, Error *error) {
    if (thread_pool_grow(probe->worker->host->pool, 2) < 2) {
        return FAIL(error, CAUSE_NO_ROOM,
                    "a second thread could not be started, and without one the C library skips the atomic "
                    "operations; raise the limit on processes");
    }
    _Alignas(CHASE_LINE_BYTES) Mutex mutex;
    os_mutex_init(&mutex);
    batch_sample(probe, lock_and_unlock, &mutex, 1);
    probe_add_detail(probe, "an uncontended %s, with a second thread alive", os_mutex_name);
    return true;
}

/* A mutex and the data that it guards. `next` is in the same line, so no two lines are fetched at once. */
typedef struct LockedLine {
    struct LockedLine *next;
    uint64_t visits;
    Mutex mutex;
} LockedLine;

_Static_assert(sizeof(LockedLine) <= CHASE_LINE_BYTES, "a mutex and its data must share one line");

typedef struct {
    LockedLine *first;
    uint64_t laps;
    Probe *probe;
} MutexHandover;

static void visit_lines(LockedLine *line) {
    for (uint32_t i = 0; i < LINES; i++) {
        os_mutex_lock(&line->mutex);
        line->visits++;
        LockedLine *const next = line->next;
        os_mutex_unlock(&line->mutex);
        line = next;
    }
}

static void visit_on_follower(ThreadPair *pair, uint64_t turn) {
    (void)turn;
    visit_lines(((MutexHandover *)pair->context)->first);
}

static void time_on_leader(ThreadPair *pair) {
    MutexHandover *const handover = pair->context;
    const double clock = clock_read_ns();
    handover->probe->cycle_ns = cycle_ns();
    const double deadline = os_now() + BATCH_PASS_SECONDS;
    while (probe_wants_more(handover->probe, BATCH_LEAST_SAMPLES, deadline)) {
        thread_pair_start_turn(pair);
        thread_pair_finish_turn(pair);
        const double start = os_now();
        visit_lines(handover->first);
        probe_add_sample(handover->probe, ((os_now() - start) * GIGA - clock) / LINES);
        handover->laps += 2;
    }
}

bool measure_mutex_handover(Probe *probe, Error *error) {
    const uint64_t bytes = LINES * LINE_STRIDE;
    uint8_t *const memory = os_map_memory(bytes, true, NO_NODE);
    if (memory == NULL) {
        return FAIL(error, CAUSE_NO_ROOM, "there is no memory for the mutexes");
    }
    const Chase chase = chase_build(memory, bytes, LINE_STRIDE, 1);
    for (uint32_t i = 0; i < LINES; i++) {
        os_mutex_init(&((LockedLine *)chase_node(&chase, i))->mutex);
    }
    MutexHandover handover = {.first = chase.at, .probe = probe};
    ThreadPair pair = {.lead = time_on_leader, .follow = visit_on_follower, .context = &handover};
    bool ok = thread_pair_run(probe->topology, &pair, error);
    for (uint32_t i = 0; ok && i < LINES; i++) {
        ok = ((LockedLine *)chase_node(&chase, i))->visits == handover.laps ||
             FAIL(error, CAUSE_CORRUPT, "an update that was made under a mutex was lost");
    }
    os_unmap_memory(memory, bytes);
    probe_add_detail(probe, "lock, update and unlock on core 0 after core 1, with no sleeping");
    return ok;
}
