/* The TMA kernels, run block by block on a TMA that is as late as the PTX manual allows: a load arrives only
 * when it is waited for, and a store reads its stage only then. A missing wait thus gives wrong data. */
#include "backend/cuda/tma_kernels.h"
#include "common/calls.h"
#include "cuda/launch.h"

#include <string.h>

#define KERNEL static
#define SHARED

typedef struct {
    void *to;
    const void *from;
    uint32_t bytes;
} BulkCopy;

typedef struct {
    BulkCopy load; /* none if it has no bytes */
    uint32_t parity;
} Barrier;

enum { MOST_STORES = 64 };

static struct {
    uint32_t index, count;
    Barrier barriers[TMA_STAGES]; /* a barrier's word in shared memory is its index here */
    uint32_t barrier_count, fenced_count;
    BulkCopy stores[MOST_STORES];
    uint32_t store_count;
} running;

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        give_up("a TMA kernel", otherwise);
    }
}

static uint32_t block_index(void) {
    return running.index;
}

/* Only a wait that would never end reads the clock. */
static uint64_t device_nanoseconds(void) {
    static uint64_t now;
    return now += 1000000;
}

static void fail_kernel(void) {
    require(false, "timed out at a barrier");
}

static void barrier_init(uint64_t *barrier) {
    *barrier = running.barrier_count++;
    running.barriers[*barrier] = (Barrier){0};
}

static void fence_for_bulk_copies(void) {
    running.fenced_count = running.barrier_count;
}

static BulkCopy bulk_copy(void *to, const void *from, uint32_t bytes) {
    require(bytes > 0 && ((uintptr_t)to | (uintptr_t)from | bytes) % TMA_UNIT_BYTES == 0,
            "made a bulk copy that is empty or misaligned");
    return (BulkCopy){to, from, bytes};
}

static void bulk_load(void *stage, const uint8_t *source, uint32_t bytes, const uint64_t *barrier) {
    require(*barrier < running.fenced_count && running.barriers[*barrier].load.bytes == 0,
            "used a barrier that was not ready");
    running.barriers[*barrier].load = bulk_copy(stage, source, bytes);
    memset(stage, 0, bytes);
}

static bool barrier_try_wait(const uint64_t *barrier, uint32_t parity) {
    Barrier *const state = &running.barriers[*barrier];
    if (state->parity == parity && state->load.bytes > 0) {
        memcpy(state->load.to, state->load.from, state->load.bytes);
        *state = (Barrier){.parity = !parity};
    }
    return state->parity != parity;
}

static void bulk_store(uint8_t *destination, const void *stage, uint32_t bytes) {
    require(running.store_count < MOST_STORES, "never waits for its stores");
    running.stores[running.store_count++] = bulk_copy(destination, stage, bytes);
}

static void wait_for_stages(void) {
    for (uint32_t i = 0; i < running.store_count; i++) {
        memcpy(running.stores[i].to, running.stores[i].from, running.stores[i].bytes);
    }
    running.store_count = 0;
}

#include "backend/cuda/tma_sm90.cu"

static void end_block(void) {
    bool is_idle = running.store_count == 0;
    for (uint32_t i = 0; i < running.barrier_count; i++) {
        is_idle = is_idle && running.barriers[i].load.bytes == 0;
    }
    require(is_idle, "ended with a bulk copy in flight");
    running.barrier_count = running.fenced_count = 0;
}

void run_tma_copy(const Operation *copy) {
    running.count = copy->blocks;
    for (running.index = 0; running.index < running.count; running.index++) {
        tma_copy_kernel(copy->to.data, copy->from.data, copy->bytes, copy->steps);
        end_block();
    }
}

void run_tma_chase(const Operation *chase, const uint8_t *ring) {
    tma_chase_kernel(ring, chase->bytes, chase->position, chase->steps, chase->seed, running.index,
                     chase->tally);
    end_block();
}

static void describe_tma(Launch *launch) {
    require(launch->threads == 1, "was launched with more than one thread in a block");
    launch->operation.method = METHOD_TMA;
    launch->operation.blocks = launch->blocks;
}

void describe_tma_copy(Launch *launch) {
    Operation *const copy = &launch->operation;
    describe_copy(launch);
    describe_tma(launch);
    copy->steps = narrow(launch, 3);
    /* A large copy of the pattern does not run the kernel, which would show this. */
    require((uint64_t)copy->blocks * copy->steps * TMA_PIECE_BYTES >= copy->bytes,
            "has too small a grid for its copy");
}

void describe_tma_chase(Launch *launch) {
    describe_chase(launch);
    describe_tma(launch);
}
