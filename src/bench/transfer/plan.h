/* A plan: the jobs to run, each with its results waiting in the report. */
#pragma once

#include "bench/transfer/transfer_params.h"
#include "util/stop_rule.h"

/* Flows that run together, sampled as one. */
typedef struct {
    size_t first_result;
    uint32_t flow_count;
    uint32_t result_count; /* one a flow, and then as many again for a second figure of the same samples */
    Layout layout;
    uint32_t copies;
    bool may_shrink;      /* the size is busmeter's choice */
    bool route_is_fixed;  /* the route is the user's */
    bool until_last_ends; /* as in Demands */
                          /* Kept while measuring. */
    SamplingState sampling;
    bool done;
    double *totals;
    size_t total_count;
} Job;

typedef struct {
    Report *report;
    const CpuLayout *shape;
    StopRule rule;
    TimingMode timing_mode;
    bool verify;
    bool shuns_peer_access;   /* staged is then the best route */
    uint64_t largest_default; /* a cap on the sizes that the plan chooses, or 0 */
    Job *jobs;
    size_t job_count;
    uint32_t group_count;

} Plan;

/* Zero leaves a field to the plan. */
typedef struct {
    uint64_t bytes;
    uint32_t copies; /* in a sample, all on the same buffers */
    bool route_is_fixed;
    /* Flows move equal amounts, and their total is all of it over the time until the last one ends. */
    bool until_last_ends;
} JobOptions;

/* Returns the index of the job's first result. A copy's time brings its queueing time with it. */
size_t plan_add(Plan *plan, TransferMode mode, const Flow *flows, uint32_t flow_count,
                JobOptions job_options);
/* Forgets the job's samples, so that it is measured afresh in its present layout. */
void plan_restart(const Plan *plan, Job *job);
void plan_free(Plan *plan);

/* A flow on its best route, moved by its source, with any host memory near the GPU. */
Flow plan_flow(const Plan *plan, Api api, End from, End to);

/* The same flow moved by `initiator`, on the best route from there. */
Flow plan_flow_by(const Plan *plan, Api api, Flow flow, End initiator);

bool plan_may_be_cached(const Report *report, const CpuLayout *shape, const Result *result, Layout layout);
