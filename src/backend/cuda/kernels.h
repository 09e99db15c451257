/* What the kernels and the code that launches them agree on. */
#pragma once

#include "backend/pattern.h"

/* Blocks that each thread of the check kernel loads before it looks at any: one reads 93% of an H200's
 * memory limit, two read 96%, and more gain nothing. */
#define CHECK_LOADS_IN_FLIGHT 2

/* A pointer chase moves one cache line at a time. */
#define CHASE_STRIDE_BYTES 128

/* The flags of the gate kernel, which holds a stream until all its work is queued. In mapped host memory. */
typedef struct {
    uint32_t open;
    uint32_t expired;
} Gate;
