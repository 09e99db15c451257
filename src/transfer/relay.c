#include "transfer/relay.h"

#include "transfer/arena.h"

#include <stdlib.h>

static Relay *find_relay(Relays *relays, Driver *driver, uint32_t flow, int32_t node, Error *error) {
    for (size_t i = 0; i < relays->count; i++) {
        if (relays->items[i].flow == flow && relays->items[i].node == node) {
            return &relays->items[i];
        }
    }
    Buffer *const memory =
        host_allocate(driver->host, (Place){HOST, true, MEMORY_PAGEABLE, node}, RELAY_BYTES, true, error);
    if (memory == NULL) {
        return NULL;
    }
    Relay *const relay = APPEND(relays->items, relays->count);
    *relay = (Relay){.node = node, .flow = flow, .memory = memory};
    return relay;
}

Buffer *relay_for(Relays *relays, Driver *driver, uint32_t flow, int32_t node, int32_t device, Error *error) {
    Relay *const relay = find_relay(relays, driver, flow, node, error);
    if (relay == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < relay->view_count; i++) {
        if (relay->views[i].device == device) {
            return relay->views[i].buffer;
        }
    }
    Buffer *buffer = driver->backend->pin(driver, device, relay->memory, &(Error){0});
    if (buffer == NULL) {
        buffer = allocate_in_place(driver, (Place){device, true, MEMORY_PINNED, node}, RELAY_BYTES, error);
    }
    if (buffer != NULL) {
        *APPEND(relay->views, relay->view_count) = (RelayView){device, buffer};
    }
    return buffer;
}

void relays_free(Relays *relays, Driver *driver) {
    for (size_t i = 0; i < relays->count; i++) {
        Relay *const relay = &relays->items[i];
        for (size_t k = 0; k < relay->view_count; k++) {
            driver->backend->release(driver, relay->views[k].buffer);
        }
        host_release(relay->memory);
        free(relay->views);
    }
    free(relays->items);
}
