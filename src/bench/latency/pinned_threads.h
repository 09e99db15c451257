/* A few threads, each confirmed to be on a core of its own, that take turns by spinning. */
#pragma once

#include "bench/latency/chase.h"
#include "bench/latency/probe.h"

#include <stdatomic.h>

#define PINNED_THREADS_MAX 3

/* A count that one core raises and another waits for. Nothing else shares its cache lines. */
typedef struct {
    _Alignas(CHASE_PAIR_BYTES) _Atomic uint64_t count;
} SpinCounter;

typedef struct PinnedThreads {
    Probe *probe;
    bool (*lead)(struct PinnedThreads *threads); /* thread 0; when it returns, the others' waits end */
    void (*follow)(struct PinnedThreads *threads, uint32_t thread);
    void *context;
    uint32_t count, cores[PINNED_THREADS_MAX];

    /* Set by pinned_threads_run. */
    ThreadPool *pool;
    int32_t cpus[PINNED_THREADS_MAX]; /* the system's numbers */
    double deadline;
    bool ok; /* what `lead` returned */
    atomic_bool stopping, timed_out, migrated;
    SpinCounter started, finished; /* for the threads' own use, to count turns */
} PinnedThreads;

bool require_two_cores(Probe *probe);

/* Thread 0 is the caller, which stays pinned. Skips the row unless every thread was on its core both before
 * and after. */
bool pinned_threads_run(PinnedThreads *threads);

static inline void spin_counter_set(SpinCounter *counter, uint64_t count) {
    atomic_store_explicit(&counter->count, count, memory_order_release);
}

/* Spins until the counter equals `count`. False if thread 0 has finished, or the time is up. */
bool pinned_threads_wait(PinnedThreads *threads, const SpinCounter *counter, uint64_t count);
