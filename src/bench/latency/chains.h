/* Chains of one instruction, in which each step waits for the result of the one before. */
#pragma once

#include "util/util.h"

/* Long enough to hide the loop's own instructions, and short enough for the smallest micro-op cache. */
#define CHAIN_LAP_STEPS 64

/* Returns the number of steps taken, worked out from the chain's result, so that the caller can check it. */
typedef uint64_t (*CpuChain)(uint64_t laps);

/* A step is one cycle. */
uint64_t chain_integer_add(uint64_t laps);

/* On scalar doubles. */
uint64_t chain_fp_add(uint64_t laps);
uint64_t chain_fp_multiply(uint64_t laps);
uint64_t chain_fp_fma(uint64_t laps); /* only if chain_has_fma */

bool chain_has_fma(void);

/* Runs one branch for each bit of the words, taken if the bit is clear. Returns how many were not taken. */
uint64_t chain_branches(const uint64_t *words, size_t count);
