/* Shared by the files of the ladder's GPU rows. */
#pragma once

#include "backend/cuda/cuda.h"
#include "bench/latency/gpu_kernels.h"
#include "bench/latency/rows.h"

extern const unsigned char gpu_kernels_ptx[], gpu_relaunch_ptx[];

/* gpu_chains.c: each is one dependent chain, on the GPU's own cycle counter. */
bool gpu_time_ring(WorkerContext *worker, const Task *task, Chain chain, uint64_t bytes, Outcome *outcome,
                   Error *error);
bool gpu_time_core(WorkerContext *worker, const Task *task, Chain chain, uint32_t start, uint32_t operand,
                   Outcome *outcome, Error *error);

/* gpu_launches.c */
bool probe_launch_call(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool probe_launch_and_wait(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool probe_launch_in_series(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
bool probe_launch_from_device(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);

/* gpu_copies.c: one verified copy and the wait for it. The task's device does the work. */
bool gpu_time_copy(WorkerContext *worker, const Task *task, End from, End to, Outcome *outcome, Error *error);
