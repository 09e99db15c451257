/* The results of the two tests that go over all of a GPU's memory: the one in every check, and the burn. */
#pragma once

#include "model/api.h"
#include "model/result.h"

/* The most offsets that a report lists. */
#define BAD_OFFSETS_MAX 8

/* Wrong words in GPU memory. An offset counts through the test's buffers, in the order that they were taken.
 */
typedef struct {
    uint64_t words;
    uint32_t bits;     /* each that was wrong in any of them */
    uint64_t *offsets; /* rising: the first and the last bad word of each buffer, as far as there is room */
    size_t offset_count;
    FlagFact repeats; /* whether a second run found the first of them wrong again */
} MemoryFaults;

extern const FieldTable memory_fault_fields;

/* Such as "2 wrong words, in bit 5, at 0x1a0". The caller frees it. */
char *describe_memory_faults(const MemoryFaults *faults);

/* The figure is the rate at which the median buffer was checked. */
typedef struct {
    Result base;
    Endpoint device;
    Api api;
    uint64_t bytes;
    double share;   /* of the memory that was free */
    bool is_shared; /* with a display, another process or the host, so that half was left alone */
    MemoryFaults faults;
    double slowest_share; /* the rate of the slowest buffer, as a share of the median one's */
    uint64_t slowest_offset;
} MemoryResult;

typedef enum { PHASE_FULL, PHASE_ARITHMETIC, PHASE_INVERSIONS, PHASE_SWING, PHASE_COUNT } BurnPhase;
extern const char *const burn_phase_names[PHASE_COUNT];

/* The figure is the median traffic of the GPU's memory at full load, counting reads and writes. */
typedef struct {
    Result base;
    Endpoint device;
    Api api;
    uint64_t bytes;
    double seconds;                  /* for which it was loaded */
    double settled_rate, final_rate; /* GB/s: of its best stretch once it had warmed, and of its last */
    double teraflops;                /* in the phase of arithmetic */
    uint64_t host_bytes, peer_bytes; /* that crossed its links meanwhile */
    MemoryFaults faults;
    uint64_t miscalculations;
    bool link_corrupted;
    Endpoint peer;          /* at the other end of that link, unless it is the host's */
    double stopped_celsius; /* at which its load was ended, near its shutdown temperature */

    /* While it runs. */
    BurnPhase phase;
    double current_rate;
} BurnResult;

extern const ResultKind memory_kind, burn_kind;

static inline MemoryResult *as_memory(const Result *result) {
    return result != NULL && result->kind == &memory_kind ? (MemoryResult *)result : NULL;
}

static inline BurnResult *as_burn(const Result *result) {
    return result != NULL && result->kind == &burn_kind ? (BurnResult *)result : NULL;
}
