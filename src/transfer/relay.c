#include "transfer/relay.h"

#include "transfer/arena.h"

#include <stdlib.h>

static Relay *find_relay(Relays *relays, Driver *driver, RelayKey key, Error *error) {
    for (size_t i = 0; i < relays->count; i++) {
        const RelayKey known = relays->items[i].key;
        if (known.flow == key.flow && known.node == key.node && known.bytes >= key.bytes) {
            return &relays->items[i];
        }
    }
    Buffer *const memory =
        host_allocate(driver->host, (Place){HOST, true, MEMORY_PAGEABLE, key.node}, key.bytes, true, error);
    if (memory == NULL) {
        return NULL;
    }
    Relay *const relay = APPEND(relays->items, relays->count);
    *relay = (Relay){.key = key, .memory = memory};
    return relay;
}

Buffer *relay_for(Relays *relays, Driver *driver, RelayKey key, int32_t device, Error *error) {
    Relay *const relay = find_relay(relays, driver, key, error);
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
        buffer = allocate_in_place(driver, (Place){device, true, MEMORY_PINNED, key.node}, relay->key.bytes,
                                   error);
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
