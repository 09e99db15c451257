/* Buffers are allocated and pinned once and reused by every path. Each place has one for sources and one for
 * destinations, which flows that run together divide among them. */
#pragma once

#include "backend/backend.h"

typedef struct {
    Place place;
    bool is_destination;
    Buffer *buffer;
    uint64_t needed_bytes; /* by the current sample */
} Arena;

typedef struct {
    Arena *items;
    size_t count;
} Arenas;

typedef struct {
    Place place;
    bool is_destination;
    Region *region; /* to be filled in */
} BufferRequest;

/* Gives each request `bytes` of its own. When `frugal`, takes no more than half of what is free. */
bool arenas_assign(Arenas *arenas, Driver *driver, const BufferRequest *requests, size_t count,
                   uint64_t bytes, bool frugal, Error *error);
void arenas_free(Arenas *arenas, Driver *driver);

/* Allocates on the place's node and notes where the pages landed. */
Buffer *allocate_in_place(Driver *driver, Place place, uint64_t bytes, Error *error);
