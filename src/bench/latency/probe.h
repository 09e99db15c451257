/* A probe measures one row of the ladder once, in a worker. This is all that it may read and write. */
#pragma once

#include "bench/common/worker_context.h"
#include "model/latency_result.h"
#include "os/system.h"

/* The working set that the row's last pass searched for and found. */
typedef struct {
    uint64_t bytes; /* 0 in the first pass */
    bool is_flat;
} FoundSize;

typedef struct {
    WorkerContext *worker;
    const Topology *topology;
    const void *params;    /* the row's own, for a function that serves several rows */
    LatencyResult *result; /* says what to measure, and takes the samples, in ns, and the other keys */
    double cycle_ns;       /* the cycle time of the core that ran it; 0 where cycles mean nothing */
    uint32_t passes;       /* in which the row is sampled */
    FoundSize found;
    Error *error;

    /* What the probe allocated; probe_release frees it. */
    uint8_t *memory; /* from os_map_memory */
    uint64_t memory_bytes;
    Buffer *buffers[2];
    size_t buffer_count;
} Probe;

/* A failure with CAUSE_UNSUPPORTED or CAUSE_NO_ROOM skips the row. Its text says why, and what to change. */
typedef bool (*ProbeFunction)(Probe *probe);
#define SKIP(probe, ...) FAIL((probe)->error, CAUSE_UNSUPPORTED, __VA_ARGS__)

static inline void probe_add_sample(Probe *probe, double ns) {
    result_add_sample(&probe->result->base, ns);
}

/* True until there are `least` samples and `deadline` has passed. */
static inline bool probe_wants_more(const Probe *probe, uint32_t least, double deadline) {
    return result_wants_samples(&probe->result->base, least, deadline);
}

/* The same, but false as soon as the pass has settled. For rows whose passes are long. */
static inline bool probe_is_unsettled(const Probe *probe, uint32_t least, double deadline) {
    return probe_wants_more(probe, least, deadline) &&
           !result_is_settled(&probe->result->base, probe->passes, SETTLED_SPREAD);
}

double probe_median(const Probe *probe);
/* Adds a phrase to the result's `detail`, which the text report prints. */
void probe_add_detail(Probe *probe, const char *format, ...) PRINTF_LIKE(2);
void probe_release(Probe *probe);
