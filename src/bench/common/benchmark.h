/* What a benchmark gives the runner. bench/benchmarks.c lists them all.
 *
 * A simple one needs `name`, `commands`, `kind`, `plan` and `run`. Its planner adds a result to the report
 * and a job for it. A copy of that result goes to a worker, where `run` fills in fields and adds samples.
 * The runner merges the copy back, handles every failure, and summarises the samples. */
#pragma once

#include "bench/common/plan.h"
#include "bench/common/run_request.h"
#include "bench/common/worker_context.h"

struct Benchmark {
    const char *name;
    uint32_t commands; /* that run it: BIT(RUN_CHECK) and the like */
    bool runs_last;    /* it is planned only when all else has been measured, and measured again */
    const ResultKind *kind;
    const FieldTable *params; /* optional: what a worker needs besides the result */

    /* Adds results and jobs, once the devices are known and selected. */
    void (*plan)(Plan *plan, const RunRequest *request);
    /* In a worker. `result` is the kind's struct as it was planned, or a blank `reply`. A failure with
     * CAUSE_UNSUPPORTED or CAUSE_NO_ROOM skips the result; its text should say why. */
    bool (*run)(WorkerContext *worker, const void *params, void *result, Error *error);

    /* The rest is optional. These three are called before any worker starts. */
    bool (*check_request)(const RunRequest *request, Error *error);
    /* The APIs to start, a bit each. The CPU's worker also starts by itself when a job needs it. */
    uint32_t (*apis)(const RunRequest *request);
    /* Whether, on a machine with one GPU, no job would run two things on it at once. */
    bool (*uses_one_lane)(const RunRequest *request);
    /* Adds the jobs that the first figures call for. Under `check`, those have been judged by then. */
    void (*plan_more)(Plan *plan, const RunRequest *request);
    /* After all measuring: derives figures, and adds findings about what was asked for in vain. */
    void (*conclude)(Plan *plan, const RunRequest *request);

    /* For a benchmark that steers its jobs between runs. */
    size_t job_size;         /* of its own struct that starts with a Job */
    const FieldTable *reply; /* filled in place of a result; `record` then keeps the job's `sampling` */
    /* Updates the job's `params` and `extra_seconds` before each run. */
    void (*prepare)(const Plan *plan, Job *job);
    /* Takes a rank's reply, in place of result_merge_pass. `seconds` is how long the run took. */
    void (*record)(Job *job, const Rank *rank, void *reply, double seconds);
    /* Whether the job loads that GPU's PCIe link, which the runner then reads after each round. */
    bool (*loads_link)(const Plan *plan, const Job *job, Endpoint gpu);
    /* Makes the job need less memory, and returns whether it could. The runner then restarts the job. */
    bool (*shrink)(Job *job);
    /* For a job on many GPUs, after a failure in a step that named one: fails that GPU's result, takes it out
     * of the job, and returns whether the job has others. The runner then goes on with those. */
    bool (*drop_gpu)(Job *job, Ordinal gpu, const Error *error);
    /* After the job's results have been summarised. */
    void (*finish)(const Plan *plan, Job *job);
};
