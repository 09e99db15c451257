/* Loads one GPU's memory and arithmetic: batches of passes that go round and round all the memory that it
 * has, each checking what the last round wrote. */
#pragma once

#include "bench/burn/burn.h"

typedef struct {
    Ordinal device;
    ClaimedMemory memory;
    MemoryPattern expected, next;
    uint32_t sweeps, done; /* whole rounds of the memory, and the parts of this one */
    bool backwards, is_desktop;
    uint32_t rounds;                /* of arithmetic, that take as long as a pass's reads and writes */
    double byte_rates[PHASE_COUNT]; /* bytes of memory a second, as last seen */

    /* The batch under way. */
    BurnPhase phase;
    const MemoryPart *parts[PASS_MAX];
    uint32_t count, batch_rounds, batches;
    double batch_seconds; /* that it is expected to take */
} MemoryLoad;

/* Takes the memory, fills it, and finds `rounds`. */
bool memory_load_start(const WorkerContext *worker, const BurnTarget *target, MemoryLoad *load,
                       BurnOutcome *outcome, Error *error);
bool memory_load_begin(Driver *driver, MemoryLoad *load, BurnPhase phase, double seconds, Error *error);
/* `link_bytes` is what copies moved to or from this memory meanwhile. */
bool memory_load_end(Driver *driver, MemoryLoad *load, uint64_t link_bytes, BurnOutcome *outcome,
                     Error *error);
