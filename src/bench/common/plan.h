/* A plan: the jobs to run, each with its results waiting in the report. */
#pragma once

#include "inventory/topology.h"
#include "model/report.h"
#include "util/stop_rule.h"

typedef struct Benchmark Benchmark;

/* One worker's part in a job. */
typedef struct {
    Api api;
    Endpoint gpu, peer; /* opened before the benchmark runs; anything but a GPU means none */
    Result *result;     /* ranks that share a result pool their samples */
    json_t *planned;    /* the runner's copy of the result before its first pass */
} Rank;

/* One run of a job is a call of its benchmark's `run` on all its ranks at once. */
typedef struct Job {
    const Benchmark *benchmark;
    Rank *ranks; /* each has a worker of its own; if one fails, the job ends */
    size_t rank_count;
    Result **results; /* the report owns them */
    size_t result_count;
    size_t side_result_count; /* the last so many, which the stopping rule ignores */
    void *params;             /* an initialised record of the benchmark's `params` table, or NULL */

    /* A planner may change these. */
    uint32_t passes;      /* runs, each a whole measurement, spread over the stage; 1 at first */
    StopRule rule;        /* replaces `passes` if that is 0 */
    double extra_seconds; /* that each step may take, beyond --timeout */
    double deadline;      /* on os_now's clock, when the job stops with what it has; INFINITY at first */
    uint32_t stage;       /* stages run in turn, and the workers that a stage does not use are closed */
    bool overlaps_exits;  /* the workers that its stage does not use may exit while it runs */
    uint64_t footprint;   /* a stage runs its largest jobs first, so that buffers are allocated once */
    char *resource;       /* owned, or NULL; once a job hangs, others with the same text fail untried */
    Label activity;       /* for the progress bar; the benchmark's name at first */
    Endpoint *gpus;       /* owned: further endpoints, whose GPUs the benchmark opens itself */
    size_t gpu_count;
    struct Job *evidence; /* a job that explains this one's figure, and is measured again with it; or NULL */

    /* Kept while it runs. */
    bool done;
    bool repeats_run;       /* the last one lost a GPU, and does not count */
    SamplingState sampling; /* `samples` counts the runs that gave figures */
    double *totals;         /* for results that are measured together: their total in each sample */
    size_t total_count;
    struct Job *first_attempt; /* during a retry: the earlier results and totals */
    bool keeps_latest;         /* of two attempts, in place of the better */
} Job;

typedef struct {
    Report *report;
    CpuLayout cpu_layout;
    Job **jobs; /* a job never moves */
    size_t job_count;
    uint32_t group_count; /* the group numbers that results have been given */
} Plan;

/* Adds a job of one rank for a result that is already in the report. A benchmark that has a `reply` may give
 * NULL, and add the results itself. */
Job *plan_add_job(Plan *plan, const Benchmark *benchmark, Result *result, Api api, Endpoint gpu);
/* `result` is one that the job already has, or another of the report's. */
Rank *job_add_rank(Job *job, Result *result, Api api, Endpoint gpu);
/* Does nothing for NULL, or for a result that the job already has. */
void job_add_result(Job *job, Result *result);
/* Forgets the job's samples, so that it is measured afresh. */
void job_restart(Job *job);
void plan_free(Plan *plan);

/* Fails the result with CAUSE_UNSUPPORTED. */
void result_skip(Result *result, const char *format, ...) PRINTF_LIKE(2);
/* Copies the known fields of one pass over those of `result`, and appends its samples. */
void result_merge_pass(Result *result, const Result *pass);

/* NO_ORDINAL for anything but a GPU that `api` lists. */
static inline Ordinal endpoint_ordinal(const Report *report, Api api, Endpoint endpoint) {
    return is_gpu(endpoint) ? report_device(report, endpoint)->ordinal.of[api] : NO_ORDINAL;
}

/* The first API with that capability. */
Api api_with(ApiCapability capability);
/* The selected GPUs that `api` lists. Returns how many. */
size_t plan_selected_gpus(const Plan *plan, Api api, Endpoint gpus[DEVICE_MAX]);
