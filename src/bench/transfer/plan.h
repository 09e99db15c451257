/* Adding transfer jobs to a plan: choosing their sizes, routes and NUMA nodes. */
#pragma once

#include "bench/common/benchmark.h"
#include "bench/transfer/transfer_params.h"

extern const Benchmark transfer_benchmark;

/* Settings for the jobs that are added from now on. */
typedef struct {
    Plan *plan;
    StopRule rule;
    TimingMode timing_mode;
    bool verify;
    bool avoids_peer_access;  /* staged is then the best route */
    uint64_t largest_default; /* a cap on the sizes that the planner chooses, or 0 */
} TransferPlanner;

/* Zero leaves a field to the planner. */
typedef struct {
    uint64_t bytes;
    uint32_t copies;     /* in a sample, all on the same buffers */
    bool starts_cold;    /* each sample finds the GPU idle, and has no lead-in */
    bool route_is_fixed; /* the user chose the route, so a backend may not fall back to staging */
    /* Flows move equal amounts, and their total is all of it over the time until the last one ends. */
    bool until_last_ends;
} JobOptions;

/* Flows that run together, sampled as one. It has a result for each flow and, if it times single copies, as
 * many again for their queueing times. */
typedef struct {
    Job base;
    JobOptions options;
    uint32_t flow_count;
    Layout layout;
    uint32_t copies;
    bool may_shrink; /* the size is busmeter's choice */
} TransferJob;

/* The job and its results never move. */
TransferJob *transfer_plan_add(const TransferPlanner *planner, TransferMode mode, const Flow *flows,
                               uint32_t flow_count, JobOptions options);

static inline TransferResult *transfer_job_result(const TransferJob *job, size_t index) {
    return (TransferResult *)job->base.results[index];
}

/* A flow on its best route, moved by its source, with any host memory near the GPU. */
Flow transfer_plan_flow(const TransferPlanner *planner, Api api, Endpoint from, Endpoint to);

/* The same flow moved by `initiator`, on the best route from there. */
Flow transfer_plan_flow_by(const TransferPlanner *planner, Api api, Flow flow, Endpoint initiator);

/* Whether buffers of that layout are so small that a cache may serve the copies. */
bool transfer_may_be_cached(const Plan *plan, const Path *path, Layout layout);
