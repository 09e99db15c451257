/* The product's kernels, built for the CPU. Each call is a grid of one thread. */
#pragma once

#include "backend/cuda/kernels.h"
#include "backend/pass.h"
#include "bench/collective/data.h"

void copy_kernel(uint8_t *restrict destination, const uint8_t *restrict source, uint64_t bytes);
void fill_kernel(uint8_t *destination, uint64_t position, uint64_t bytes, uint32_t seed, uint32_t flip);
void check_kernel(const uint8_t *restrict source, uint64_t position, uint64_t bytes, uint32_t seed,
                  VerifyResult *tally);
void chase_kernel(const volatile uint8_t *ring, uint64_t ring_bytes, uint64_t start, uint32_t steps,
                  uint32_t seed, uint32_t runner, VerifyResult *tally);
void gate_kernel(volatile Gate *gate, uint64_t timeout_ns);
void pass_kernel(uint8_t *memory, PassArguments pass, PassTally *tally, uint32_t *answers);
void collective_kernel(uint8_t *buffer, CollectiveData data, VerifyResult *result);
