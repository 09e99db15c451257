/* A chain of pointers in one random cycle: each load needs the one before, and no prefetcher can guess it. */
#pragma once

#include "util/error.h"

#define CHASE_LINE_BYTES UINT64_C(64)
/* Prefetchers fetch a line's neighbour, and some CPUs have lines this long. */
#define CHASE_PAIR_BYTES UINT64_C(128)
/* For a single lap, in which a prefetcher's guesses within a page would all pay off: one node to a page,
 * moving on by a line so as to use every set of a cache. */
#define CHASE_SPARSE_BYTES (4 * KIB + CHASE_LINE_BYTES)

typedef struct {
    uint8_t *memory;
    uint64_t stride, nodes, seed;
    uint64_t steps; /* taken so far */
    void *at;
} Chase;

/* Links a node every `stride` bytes, of which there must be one at least. It writes the first pointer of each
 * node and nothing else, in the order of the cycle, so caches are left as after a lap. */
Chase chase_build(uint8_t *memory, uint64_t bytes, uint64_t stride, uint64_t seed);

/* The node that the chase is at after `step` steps, found without reading memory. */
void **chase_node(const Chase *chase, uint64_t step);

/* Takes its nodes out of every cache. */
void chase_flush(const Chase *chase);

/* Goes on for `steps` steps. Gives ns a step, the time to read the clock included. */
double chase_time(Chase *chase, uint64_t steps);

/* Fails with CAUSE_CORRUPT unless the pointers have led where they should. */
bool chase_check(const Chase *chase, Error *error);
