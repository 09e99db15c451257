/* A launch on its way to becoming an operation, for the files that know each kernel's arguments. */
#pragma once

#include "cuda/operation.h"

typedef struct {
    const char *name;
    void **arguments;
    uint32_t blocks, threads;
    Operation operation;
} Launch;

uint64_t wide(const Launch *launch, size_t index);
uint32_t narrow(const Launch *launch, size_t index);
/* The range behind a pointer argument. One that the kernel may not touch dooms the launch. */
Place touch(Launch *launch, size_t index, uint64_t bytes, uint64_t alignment);
void describe_copy(Launch *launch);
void describe_chase(Launch *launch);

/* ladder_kernels.c */
void describe_empty(Launch *launch);
void describe_ring(Launch *launch);
void describe_chain(Launch *launch);
void describe_relaunch(Launch *launch);

/* sum_kernels.c */
void describe_vector(Launch *launch);
void describe_sum(Launch *launch);
void forget_sums(const uint8_t *written, uint64_t bytes);

/* tma_kernels.c */
void describe_tma_copy(Launch *launch);
void describe_tma_chase(Launch *launch);
void run_tma_copy(const Operation *copy);
void run_tma_chase(const Operation *chase, const uint8_t *ring);

/* pass_kernel.c */
void describe_pass(Launch *launch);
void run_pass(const Operation *operation);
