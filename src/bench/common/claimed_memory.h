/* As much of a GPU's memory as a test may have, in parts that one pass each can cover. */
#pragma once

#include "bench/common/worker_context.h"
#include "model/memory_result.h"
#include "model/report.h"

typedef struct {
    Region region;
    uint64_t offset, bytes;
} MemoryPart;

typedef struct {
    Buffer *buffers[PASS_MAX];
    MemoryPart parts[PASS_MAX];
    uint32_t buffer_count, part_count;
    uint64_t bytes;
    uint64_t free_bytes; /* before any was taken */
} ClaimedMemory;

/* Whether a display, another process or the host uses the GPU's memory. */
bool gpu_memory_is_shared(const Device *device);
/* The API through which a test of that GPU's memory can run; API_CPU if the GPU is busy or made no copy. */
Api memory_test_api(const Report *report, const Device *device);

/* For all GPUs together. A check's deadline has room for two such claims, and its copies. */
#define CLAIM_SECONDS 12

typedef struct {
    double share;               /* of the free memory */
    uint64_t most;              /* bytes */
    uint64_t largest, smallest; /* buffers, where the first is at most `largest` */
    double seconds;             /* that taking them may last, since some drivers first clear each */
} MemoryClaim;

/* Narrows a claim to what a GPU can spare. */
MemoryClaim claim_within(const Driver *driver, MemoryClaim claim, bool is_shared, bool is_hosts);
/* `memory->free_bytes` must be set. Takes ever smaller buffers until the driver refuses the smallest. */
bool memory_claim(const WorkerContext *worker, Ordinal device, MemoryClaim claim, ClaimedMemory *memory,
                  Error *error);
/* Names no step if the worker has no `announce`. */
void memory_release(const WorkerContext *worker, ClaimedMemory *memory);

/* Data for all of the memory: words that depend on their offset, or with no `mask` all alike. */
typedef struct {
    uint32_t seed, mask, flip;
} MemoryPattern;

/* A NULL pattern is not checked, or not written. */
MemoryPass pass_over(const MemoryPart *part, const MemoryPattern *expected, const MemoryPattern *next);

/* Adds what the pass over a part found. False if its tally is itself wrong. */
bool faults_add(MemoryFaults *faults, const MemoryPart *part, const PassTally *tally, Error *error);
/* Fails the result as corrupt, and describes the faults. */
void result_fail_with_faults(Result *result, const MemoryFaults *faults);
