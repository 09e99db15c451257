/* Putting one sum on a GPU's first stream, by each method. */
#pragma once

#include "backend/cuda/cuda.h"
#include "bench/sum/vector.h"
#include "model/sum_params.h"

extern const unsigned char sum_kernels_ptx[];

/* Two rounds of partial sums, and the one-pass kernel's slots. All zero at first. */
#define SUM_SCRATCH_BYTES (3 * SUM_ROUND_BYTES)
#define SUM_ROUND_BYTES ((SUM_GRID_MAX_BLOCKS + 1) * sizeof(double))

typedef struct {
    uint32_t blocks, threads;
} Grid;

typedef struct {
    Cuda *cuda;
    int32_t device;
    SumParams order;
    CUdeviceptr scratch;
    Grid grid;                /* of the first launch */
    CUfunction first, second; /* the second adds up partial sums */
} Launcher;

bool launcher_begin(Launcher *launcher, Cuda *cuda, int32_t device, const SumParams *order,
                    CUdeviceptr scratch, Error *error);
/* How many totals a call leaves: one, or for the memcpy finish one for each block. */
uint32_t launcher_outputs(const Launcher *launcher);
bool launcher_enqueue(const Launcher *launcher, CUdeviceptr vector, CUdeviceptr outputs, Error *error);
