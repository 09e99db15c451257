/* What the kernels and the code that launches them agree on. */
#ifndef BUSMETER_GPU_CUDA_KERNELS_H
#define BUSMETER_GPU_CUDA_KERNELS_H

#include "gpu/pattern.h"

/* Blocks that each thread of the check kernel loads before it looks at any: reads need more in flight
 * than one per thread to fill HBM. */
#ifndef CHECK_LOADS_IN_FLIGHT
#define CHECK_LOADS_IN_FLIGHT 4
#endif

/* A pointer chase moves one cache line at a time. */
#define CHASE_STRIDE_BYTES 128

/* In mapped host memory. Holds streams back until all their work is queued. */
typedef struct {
    uint32_t open;
    uint32_t expired;
} Gate;

#endif
