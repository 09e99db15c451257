/* The helpers of backend.h that every backend shares. */
#include "backend/backend.h"

#include "os/system.h"

bool transfer_touches_pageable(const Transfer *transfer) {
    return (transfer->source.buffer != NULL && place_is_pageable(transfer->source.buffer->place)) ||
           (transfer->destination.buffer != NULL && place_is_pageable(transfer->destination.buffer->place));
}

Ordinal transfer_peer(const Transfer *transfer) {
    const Buffer *const buffers[] = {transfer->source.buffer, transfer->destination.buffer};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i] != NULL && !buffers[i]->place.on_host &&
            buffers[i]->place.device != transfer->device) {
            return buffers[i]->place.device;
        }
    }
    return NO_ORDINAL;
}

bool transfer_crosses_link(const Transfer *transfer) {
    return transfer_touches_host(transfer) || transfer_peer(transfer) != NO_ORDINAL;
}

uint32_t transfer_lane(const Transfer *transfers, uint32_t index) {
    uint32_t lane = 0;
    for (uint32_t i = 0; i < index; i++) {
        lane += transfers[i].device == transfers[index].device;
    }
    return lane;
}

Transfer transfer_for_pattern(Action action, Region region, Layout layout) {
    Transfer transfer = {
        .device = region.buffer->place.device, .action = action, .method = METHOD_KERNEL, .layout = layout};
    *(action == ACTION_WRITE ? &transfer.destination : &transfer.source) = region;
    return transfer;
}

bool transfer_suits_graphics_api(const Driver *driver, const Transfer *transfer, Api api, Error *error) {
    if (transfer_touches_pageable(transfer)) {
        return FAIL(error, CAUSE_UNSUPPORTED, "%s cannot copy pageable memory; try --memory pipelined",
                    api_titles[api]);
    }
    return !driver->confidential ||
           FAIL(error, CAUSE_UNSUPPORTED, "under confidential computing only CUDA is measured");
}

bool place_free_bytes(Driver *driver, Place place, uint64_t *bytes, Error *error) {
    if (place.on_host) {
        *bytes = os_free_memory();
        return true;
    }
    return driver->backend->free_bytes(driver, place.device, bytes, error);
}
