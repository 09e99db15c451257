/* Loads a link with copies that go back and forth between two buffers, so that an error in any of them stays
 * until both are checked. */
#pragma once

#include "backend/backend.h"

typedef struct {
    Buffer *near, *far; /* in the GPU's own memory; and on the host, or in a peer's */
    uint32_t lane;
    uint32_t seed;
    uint32_t trips; /* under way; 0 for none */
} LinkLoad;

/* The bytes that the trips under way carry, both ways together. */
uint64_t link_load_bytes(const LinkLoad *load);

/* Begins as many trips as take about that long at that many GB/s. A pair with no direct route gets none. */
bool link_load_begin(Driver *driver, LinkLoad *load, double rate, double seconds, Error *error);
/* Sets the owned text `corruption` if the data has changed. */
bool link_load_end(Driver *driver, LinkLoad *load, const char **corruption, Error *error);
