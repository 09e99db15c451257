/* Pinned host memory that data passes through in chunks, on its way to or from a GPU. */
#pragma once

#include "backend/backend.h"

typedef struct {
    uint32_t flow; /* its number within the sample */
    int32_t node;
    uint64_t bytes;
} RelayKey;

typedef struct {
    int32_t device;
    Buffer *buffer;
} RelayView;

typedef struct {
    RelayKey key;
    Buffer *memory; /* shared by the views that could pin it; NULL where two GPUs share memory of their own */
    RelayView *views; /* one for each device that has used it */
    size_t view_count;
} Relay;

typedef struct {
    Relay *items;
    size_t count;
} Relays;

/* A flow's relay, as `device` sees it. Two devices' views are the same memory
 * where both drivers can pin it, and separate buffers otherwise. */
Buffer *relay_for(Relays *relays, Driver *driver, RelayKey key, int32_t device, Error *error);
/* The same as two GPUs see it, where their API has memory that they share without the CPU. */
bool relay_between(Relays *relays, Driver *driver, RelayKey key, const int32_t devices[2], Buffer *views[2]);
void relays_free(Relays *relays, Driver *driver);
