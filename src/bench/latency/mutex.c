/* The probes of a mutex: one that stays on its core, and one that another core held last. */
#include "bench/latency/cpu_probes.h"
#include "bench/latency/pinned_threads.h"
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

bool measure_mutex(Probe *probe) {
    if (thread_pool_grow(probe->worker->host->pool, 2) < 2) {
        return FAIL(probe->error, CAUSE_NO_ROOM,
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

static void visit_lines(LockedLine *line) {
    for (uint32_t i = 0; i < LINES; i++) {
        os_mutex_lock(&line->mutex);
        line->visits++;
        LockedLine *const next = line->next;
        os_mutex_unlock(&line->mutex);
        line = next;
    }
}

/* The context is the first line. */
static void visit_on_follower(PinnedThreads *threads, uint32_t thread) {
    (void)thread;
    for (uint64_t turn = 1; pinned_threads_wait(threads, &threads->started, turn); turn++) {
        visit_lines(threads->context);
        spin_counter_set(&threads->finished, turn);
    }
}

static bool time_on_leader(PinnedThreads *threads) {
    Probe *const probe = threads->probe;
    const double clock = clock_read_ns();
    probe->cycle_ns = cycle_ns();
    const double deadline = os_now() + BATCH_PASS_SECONDS;
    for (uint64_t turn = 1; probe_wants_more(probe, BATCH_LEAST_SAMPLES, deadline); turn++) {
        spin_counter_set(&threads->started, turn);
        pinned_threads_wait(threads, &threads->finished, turn);
        const double start = os_now();
        visit_lines(threads->context);
        probe_add_sample(probe, ((os_now() - start) * GIGA - clock) / LINES);
    }
    return true;
}

bool measure_mutex_handover(Probe *probe) {
    probe->memory_bytes = LINES * LINE_STRIDE;
    probe->memory = os_map_memory(probe->memory_bytes, true, NO_NODE);
    if (probe->memory == NULL) {
        return FAIL(probe->error, CAUSE_NO_ROOM, "there is no memory for the mutexes");
    }
    const Chase chase = chase_build(probe->memory, probe->memory_bytes, LINE_STRIDE, 1);
    for (uint32_t i = 0; i < LINES; i++) {
        os_mutex_init(&((LockedLine *)chase_node(&chase, i))->mutex);
    }
    PinnedThreads threads = {probe, time_on_leader, visit_on_follower, chase.at, .count = 2, .cores = {0, 1}};
    bool ok = pinned_threads_run(&threads);
    for (uint32_t i = 0; ok && i < LINES; i++) {
        ok = ((LockedLine *)chase_node(&chase, i))->visits == 2 * threads.started.count ||
             FAIL(probe->error, CAUSE_CORRUPT, "an update that was made under a mutex was lost");
    }
    probe_add_detail(probe, "lock, update and unlock on core 0 after core 1, with no sleeping");
    return ok;
}
