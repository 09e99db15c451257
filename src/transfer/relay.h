/* Pinned host memory that data passes through in chunks, on its way to or from a GPU. */
#ifndef BUSMETER_TRANSFER_RELAY_H
#define BUSMETER_TRANSFER_RELAY_H

#include "gpu/gpu.h"

/* Room for every chunk in flight; small enough that most of it stays in a server's last cache. */
#define RELAY_BYTES (32 * MIB)

typedef struct {
    int32_t device;
    Buffer *buffer;
} RelayView;

typedef struct {
    int32_t node;
    uint32_t flow;
    Buffer *memory;   /* shared by the views that could pin it */
    RelayView *views; /* one for each device that has used it */
    size_t view_count;
} Relay;

typedef struct {
    Relay *items;
    size_t count;
} Relays;

/* The relay of a sample's flow number `flow`, as `device` sees it. Two devices' views are the same memory
 * where both drivers can pin it, and separate buffers otherwise. */
Buffer *relay_for(Relays *relays, Driver *driver, uint32_t flow, int32_t node, int32_t device, Error *error);
void relays_free(Relays *relays, Driver *driver);

#endif
