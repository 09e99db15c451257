/* Shared by the files of the ladder's GPU rows. */
#ifndef BUSMETER_LATENCY_GPU_H
#define BUSMETER_LATENCY_GPU_H

#include "gpu/cuda/cuda.h"
#include "latency/gpu_kernels.h"
#include "latency/rows.h"

extern const unsigned char gpu_kernels_ptx[], gpu_relaunch_ptx[];

/* gpu_chains.c: each is one dependent chain, on the GPU's own cycle counter. */
bool gpu_time_ring(Lab *lab, const Task *task, Chain chain, uint64_t bytes, Outcome *outcome, Error *error);
bool gpu_time_core(Lab *lab, const Task *task, Chain chain, uint32_t start, uint32_t operand,
                   Outcome *outcome, Error *error);

/* gpu_launches.c */
bool probe_launch_call(Lab *lab, const Task *task, Outcome *outcome, Error *error);
bool probe_launch_and_wait(Lab *lab, const Task *task, Outcome *outcome, Error *error);
bool probe_launch_in_series(Lab *lab, const Task *task, Outcome *outcome, Error *error);
bool probe_launch_from_device(Lab *lab, const Task *task, Outcome *outcome, Error *error);

/* gpu_copies.c: one verified copy and the wait for it. The task's device does the work. */
bool gpu_time_copy(Lab *lab, const Task *task, End from, End to, Outcome *outcome, Error *error);

#endif
