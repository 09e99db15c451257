/* The probes of core_rows and wake_rows that have files of their own. */
#pragma once

#include "bench/common/worker_context.h"

bool probe_mutex(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool probe_mutex_handover(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool probe_snappy(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool probe_avx_warm_up(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);

/* From the times of equal blocks of work, run one after another: how long it took them to become steady. Zero
 * if that is too little to tell from cold instruction caches. */
double warm_up_ns(const double *blocks_ns, size_t count);
