/* A few threads, each confirmed to be on a core of its own, that take turns by spinning. */
#pragma once

#include "bench/latency/chase.h"
#include "inventory/topology.h"

#include <stdatomic.h>

#define CREW_MAX 3

/* A count that one core raises and another waits for, alone in its lines. */
typedef struct {
    _Alignas(CHASE_PAIR_BYTES) _Atomic uint64_t count;
} Baton;

typedef struct {
    const Topology *topology;
    uint32_t size;
    uint32_t cores[CREW_MAX];
    int32_t cpus[CREW_MAX]; /* the system's numbers, filled in by crew_run */
    double deadline;
    atomic_bool dismissed, starved, strayed;
} Crew;

typedef void (*CrewTask)(Crew *crew, void *context, uint32_t member);

/* Member 0 is the caller, which stays pinned; the others are dismissed when it returns. Fails with
 * CAUSE_UNSUPPORTED unless all were on their cores before and after. */
bool crew_run(Crew *crew, CrewTask task, void *context, Error *error);

static inline void baton_pass(Baton *baton, uint64_t count) {
    atomic_store_explicit(&baton->count, count, memory_order_release);
}

/* False if the task is over, or has run out of time. */
bool crew_await(Crew *crew, const Baton *baton, uint64_t count);
