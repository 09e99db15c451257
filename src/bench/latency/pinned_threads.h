/* A few threads, each confirmed to be on a core of its own, that take turns by spinning. */
#pragma once

#include "bench/latency/chase.h"
#include "inventory/topology.h"

#include <stdatomic.h>

#define PINNED_THREADS_MAX 3

/* A count that one core raises and another waits for. Nothing else shares its cache lines. */
typedef struct {
    _Alignas(CHASE_PAIR_BYTES) _Atomic uint64_t count;
} SpinCounter;

typedef struct {
    const Topology *topology;
    uint32_t count;
    uint32_t cores[PINNED_THREADS_MAX];
    int32_t cpus[PINNED_THREADS_MAX]; /* the system's numbers, filled in by pinned_threads_run */
    double deadline;
    atomic_bool stopping, timed_out, migrated;
} PinnedThreads;

typedef void (*PinnedTask)(PinnedThreads *threads, void *context, uint32_t thread);

/* Fails with CAUSE_UNSUPPORTED if the process may use only one core. */
bool require_two_cores(const Topology *topology, Error *error);

/* Runs `task` on each thread. Thread 0 is the caller, which stays pinned; when its task returns, the others'
 * waits end. Fails with CAUSE_UNSUPPORTED unless every thread was on its core both before and after. */
bool pinned_threads_run(PinnedThreads *threads, PinnedTask task, void *context, Error *error);

static inline void spin_counter_set(SpinCounter *counter, uint64_t count) {
    atomic_store_explicit(&counter->count, count, memory_order_release);
}

/* Spins until the counter equals `count`. False if thread 0 has finished, or the time is up. */
bool pinned_threads_wait(PinnedThreads *threads, const SpinCounter *counter, uint64_t count);
