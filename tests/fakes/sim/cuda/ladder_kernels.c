/* The ladder's kernels, built for the CPU with steps that each cost a known number of cycles. */
#include "bench/latency/gpu_kernels.h"
#include "cuda/host_intrinsics.h"
#include "cuda/launch.h"

#include <string.h>

enum {
    CYCLES_PER_NANOSECOND = 2,
    L1_BYTES = 32768,
    L1_CYCLES = 32,
    L2_CYCLES = 260,
    ATOMIC_CYCLES = 270,
    SHARED_CYCLES = 24,
    CONFLICT_CYCLES = 2,
    CORE_CYCLES = 4
};

#define RELAUNCH_SECONDS 5e-6

/* Kernels run one at a time, under the driver's lock. */
static struct {
    uint64_t cycles;
    uint8_t *data; /* the latest ring */
    uint64_t address, bytes;
    uint32_t conflicts;
    const Gpu *gpu;
} core;

static uint64_t device_cycles(void) {
    return core.cycles;
}

static uint64_t device_nanoseconds(void) {
    return core.cycles / CYCLES_PER_NANOSECOND;
}

static uint64_t step_through_memory(GpuChain chain, uint64_t at, uint64_t zero) {
    if (core.bytes > core.gpu->l2) {
        core.cycles += (uint64_t)(core.gpu->local_latency * 1e9 * CYCLES_PER_NANOSECOND + 0.5);
    } else if (chain == CHAIN_ATOMIC) {
        core.cycles += ATOMIC_CYCLES;
    } else {
        core.cycles += chain == CHAIN_CACHED_LOAD && core.bytes <= L1_BYTES ? L1_CYCLES : L2_CYCLES;
    }
    memcpy(&at, core.data + (at - core.address) % core.bytes, sizeof(at));
    return at + zero;
}

static uint32_t start_in_shared(uint32_t stride) {
    core.conflicts = stride % SHARED_BANKS == 0 ? core.conflicts : 0;
    return 0;
}

static uint32_t step_in_core(GpuChain chain, uint32_t value, uint32_t operand) {
    (void)operand;
    core.cycles +=
        chain == CHAIN_SHARED_LOAD ? SHARED_CYCLES + CONFLICT_CYCLES * core.conflicts : CORE_CYCLES;
    return value;
}

void empty_kernel(void);
void ring_kernel(uint8_t *ring, uint64_t address, uint32_t nodes);
void walk_kernel(GpuChain chain, uint64_t start, uint32_t warm_steps, ChainTimes *times);
void slope_kernel(GpuChain chain, uint64_t start, uint32_t operand, ChainTimes *times);

#include "bench/latency/gpu_kernels.cu"

void describe_empty(Launch *launch) {
    (void)launch;
}

/* A faulty ring has its first node point at itself. */
static void run_ring(const Operation *operation) {
    core.data = operation->to.data;
    core.address = operation->arguments[0];
    core.bytes = operation->arguments[1] * RING_NODE_BYTES;
    ring_kernel(core.data, core.address, (uint32_t)operation->arguments[1]);
    if (operation->damage != DAMAGE_NONE) {
        memcpy(core.data, &core.address, sizeof(core.address));
    }
}

void describe_ring(Launch *launch) {
    Operation *const ring = &launch->operation;
    ring->kind = OPERATION_CALL;
    ring->call = run_ring;
    ring->arguments[0] = wide(launch, 1);
    ring->arguments[1] = narrow(launch, 2);
    ring->to = touch(launch, 0, ring->arguments[1] * RING_NODE_BYTES, sizeof(uint64_t));
}

static void run_chain(const Operation *operation) {
    const uint64_t *const arguments = operation->arguments;
    core.gpu = gpu_of(operation->initiator);
    core.conflicts = (uint32_t)arguments[3] - 1;
    (arguments[0] < CHAIN_SHARED_LOAD ? walk_kernel : slope_kernel)((GpuChain)arguments[0], arguments[1],
                                                                    (uint32_t)arguments[2],
                                                                    (ChainTimes *)(void *)operation->to.data);
}

void describe_chain(Launch *launch) {
    Operation *const chain = &launch->operation;
    const uint64_t arguments[] = {narrow(launch, 0), wide(launch, 1), narrow(launch, 2), launch->threads};
    chain->kind = OPERATION_CALL;
    chain->call = run_chain;
    memcpy(chain->arguments, arguments, sizeof(arguments));
    chain->to = touch(launch, 3, sizeof(ChainTimes), _Alignof(ChainTimes));
}

static void run_relaunches(const Operation *operation) {
    memset(operation->to.data, 0, sizeof(uint32_t));
}

/* The whole chain at once, whose length the host has already set. */
void describe_relaunch(Launch *launch) {
    Operation *const chain = &launch->operation;
    uint32_t length = 0;
    chain->kind = OPERATION_CALL;
    chain->call = run_relaunches;
    chain->to = touch(launch, 0, sizeof(length), sizeof(length));
    if (chain->to.data != NULL) {
        memcpy(&length, chain->to.data, sizeof(length));
    }
    chain->fixed_time = length * RELAUNCH_SECONDS;
}
