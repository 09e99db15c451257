/* Timing a sum, in a worker. Samples are ns for one call. */
#pragma once

#include "bench/common/worker_context.h"

bool sum_probe(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool sum_on_cpu(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool sum_on_gpu(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);

/* Whether to take another sample of a sum whose first began at `start`. */
bool sum_wants_more(const Outcome *outcome, double start);
