/* Probes of lines that another core holds. */
#pragma once

#include "bench/common/worker_context.h"

bool coherence_shared(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool coherence_modified(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool coherence_remote(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool coherence_ping_pong(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
