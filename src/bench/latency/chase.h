/* A chain of pointers in one random cycle: each load needs the one before, and no prefetcher can guess it. */
#pragma once

#include "util/error.h"

#define CHASE_LINE_BYTES UINT64_C(64)
/* Keeps data apart: prefetchers fetch a line's neighbour too, and some CPUs have lines this long. */
#define CHASE_PAIR_BYTES UINT64_C(128)
/* The stride for a single lap, which a prefetcher would speed up if nodes shared a page. The extra line
 * spreads the nodes over every set of a cache. */
#define CHASE_SPARSE_BYTES (4 * KIB + CHASE_LINE_BYTES)

typedef struct {
    uint8_t *memory;
    uint64_t stride, nodes, seed;
    uint64_t steps; /* taken so far */
    void *at;
} Chase;

/* Links a node every `stride` bytes; there must be room for one. It writes only each node's first pointer,
 * in the order of the cycle, so the caches are left as they would be after a lap. */
Chase chase_build(uint8_t *memory, uint64_t bytes, uint64_t stride, uint64_t seed);

/* The same in parts, for several threads. The first writes nothing; the second links the nodes of some steps.
 */
Chase chase_lay_out(uint8_t *memory, uint64_t bytes, uint64_t stride, uint64_t seed);
void chase_link(const Chase *chase, uint64_t first, uint64_t count);

/* The node that the chase is at after `step` steps, found without reading memory. */
void **chase_node(const Chase *chase, uint64_t step);

/* Evicts the nodes from every cache. */
void chase_flush(const Chase *chase);

/* Takes `steps` more steps, and returns the ns for each. That includes the time to read the clock. */
double chase_time(Chase *chase, uint64_t steps);

/* Fails with CAUSE_CORRUPT unless the pointers have led where they should. */
bool chase_check(const Chase *chase, Error *error);
