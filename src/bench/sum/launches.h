/* Queueing the kernels of one sum on a GPU's first stream, for each method. */
#pragma once

#include "backend/cuda/cuda.h"
#include "bench/sum/vector.h"
#include "model/sum_result.h"

extern const unsigned char sum_kernels_ptx[];

/* Scratch memory holds two rounds of partial sums, then the one-pass kernel's slots. It must start zeroed. */
#define SUM_SCRATCH_BYTES (3 * SUM_ROUND_BYTES)
#define SUM_ROUND_BYTES ((SUM_GRID_MAX_BLOCKS + 1) * sizeof(double))

typedef struct {
    uint32_t blocks, threads;
} SumGrid;

typedef struct {
    Cuda *cuda;
    CUstream stream;
    SumParams params;
    CUdeviceptr scratch;
    SumGrid grid;     /* of the first launch */
    uint32_t outputs; /* totals that a call leaves: one, or for the memcpy finish one for each block */
    CUfunction first, second; /* the second adds up partial sums */
} SumLauncher;

bool launcher_begin(SumLauncher *launcher, Cuda *cuda, Ordinal device, const SumParams *params,
                    CUdeviceptr scratch, Error *error);

bool launcher_enqueue(const SumLauncher *launcher, CUdeviceptr vector, CUdeviceptr outputs, Error *error);
