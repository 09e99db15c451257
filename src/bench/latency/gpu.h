/* The probes of the ladder's GPU rows, and the `params` that each takes from its row in gpu.c. */
#pragma once

#include "backend/cuda/cuda.h"
#include "bench/latency/gpu_kernels.h"
#include "bench/latency/probe.h"

extern const unsigned char gpu_kernels_ptx[], gpu_relaunch_ptx[];

typedef enum { RING_IN_L1, RING_IN_L2, RING_BEYOND_L2, RING_ON_CURVE } RingSize;

typedef struct {
    GpuChain chain;
    RingSize size;
} GpuRingParams;

typedef struct {
    GpuChain chain;
    uint32_t start;   /* the first value, or the stride in shared memory */
    uint32_t operand; /* leaves the value as it is, so that the end of the chain can be checked */
} GpuCoreParams;

typedef struct {
    uint32_t launches; /* in one sample */
    bool waits;        /* the time runs until the kernels have ended, and not only until they are queued */
} GpuLaunchParams;

typedef enum { GPU_COPY_UPLOAD, GPU_COPY_DOWNLOAD, GPU_COPY_TO_PEER } GpuCopyParams;

bool measure_gpu_ring(Probe *probe, Error *error);
bool measure_gpu_core(Probe *probe, Error *error);
bool measure_gpu_launch(Probe *probe, Error *error);
bool measure_gpu_relaunch(Probe *probe, Error *error); /* takes no params */
bool measure_gpu_copy(Probe *probe, Error *error);
