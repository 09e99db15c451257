/* Runs a plan's jobs, stage by stage and in rounds, and decides what each failure costs. */
#pragma once

#include "bench/common/plan.h"
#include "runner/worker_pool.h"

/* Runs the jobs that are not done. Each of their results ends with a summary or a reason. */
void run_jobs(Plan *plan, WorkerPool *pool);
