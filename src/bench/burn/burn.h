/* What the burn's planner and its worker say to each other. A run is one step: the worker ends the last batch
 * of each GPU and begins the next, so the GPUs stay busy while the two talk. */
#pragma once

#include "bench/common/benchmark.h"
#include "bench/common/claimed_memory.h"

typedef struct {
    Ordinal ordinal;
    bool is_shared, is_hosts, is_desktop;
    uint32_t kind;    /* equal for GPUs of one model, which do the same arithmetic */
    double host_rate; /* GB/s of a lone copy; unknown leaves the link alone */
    Ordinal peer;     /* for this step */
    double peer_rate;
    double claim_seconds;
} BurnTarget;

typedef struct {
    BurnTarget *targets;
    size_t count;
    BurnPhase phase;
    double busy_seconds;
    double idle_seconds; /* before that, on all GPUs at once */
    bool is_last;        /* so its batches are ended too */
} BurnStep;

/* Of a batch that has ended, and of the copies that ran beside it. */
typedef struct {
    Ordinal ordinal;
    BurnPhase phase;
    uint64_t bytes;
    double rate, teraflops;
    uint64_t host_bytes, peer_bytes;
    MemoryFaults faults;
    uint64_t miscalculations;
    const char *link_corruption;
    Ordinal corrupt_peer;
} BurnOutcome;

typedef struct {
    BurnOutcome *outcomes;
    size_t count;
    double seconds; /* since the last reply, or since the load began */
} BurnReply;

extern const FieldTable burn_outcome_fields;

bool burn_run_step(WorkerContext *worker, const void *step, void *reply, Error *error);
