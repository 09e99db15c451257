#include "bench/transfer/staging.h"

#include "bench/transfer/arena.h"

#include <stdlib.h>

static Relay *find_relay(Relays *relays, Driver *driver, RelayKey key, Error *error) {
    for (size_t i = 0; i < relays->count; i++) {
        const RelayKey known = relays->items[i].key;
        if (relays->items[i].memory != NULL && known.flow == key.flow && known.node == key.node &&
            known.bytes >= key.bytes) {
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

bool relay_between(Relays *relays, Driver *driver, RelayKey key, const int32_t devices[2], Buffer *views[2]) {
    for (size_t i = 0; i < relays->count; i++) {
        const Relay *const relay = &relays->items[i];
        if (relay->memory == NULL && relay->key.flow == key.flow && relay->views[0].device == devices[0] &&
            relay->views[1].device == devices[1]) {
            views[0] = relay->views[0].buffer;
            views[1] = relay->views[1].buffer;
            return true;
        }
    }
    if (driver->backend->share == NULL || !driver->backend->share(driver, devices, key.bytes, views)) {
        return false;
    }
    Relay *const relay = APPEND(relays->items, relays->count);
    relay->key = key;
    for (size_t i = 0; i < 2; i++) {
        *APPEND(relay->views, relay->view_count) = (RelayView){devices[i], views[i]};
    }
    return true;
}

void relays_free(Relays *relays, Driver *driver) {
    for (size_t i = 0; i < relays->count; i++) {
        Relay *const relay = &relays->items[i];
        for (size_t k = 0; k < relay->view_count; k++) {
            driver->backend->release(driver, relay->views[k].buffer);
        }
        if (relay->memory != NULL) {
            host_release(relay->memory);
        }
        free(relay->views);
    }
    free(relays->items);
}
