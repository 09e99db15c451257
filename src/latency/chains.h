/* Chains of one instruction, in which each step waits for the result of the one before. */
#ifndef BUSMETER_LATENCY_CHAINS_H
#define BUSMETER_LATENCY_CHAINS_H

#include "base/base.h"

/* The loop's own instructions run beside the chain, and a lap still fits the smallest micro-op cache. */
#define CHAIN_LAP_STEPS 64

/* Returns the steps taken, as the chain itself has counted them. A step is one cycle. */
uint64_t chain_integer_add(uint64_t laps);

#endif
