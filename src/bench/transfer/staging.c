#include "bench/transfer/staging.h"

#include "bench/transfer/arena.h"

#include <stdlib.h>

static StagingArea *find_area(StagingAreas *areas, Driver *driver, StagingKey key, Error *error) {
    for (size_t i = 0; i < areas->count; i++) {
        const StagingKey known = areas->items[i].key;
        if (areas->items[i].memory != NULL && known.flow == key.flow && known.node == key.node &&
            known.bytes >= key.bytes) {
            return &areas->items[i];
        }
    }
    Buffer *const memory = host_allocate(
        driver->host, (Place){NO_ORDINAL, true, MEMORY_PAGEABLE, .node = key.node}, key.bytes, true, error);
    if (memory == NULL) {
        return NULL;
    }
    StagingArea *const area = APPEND(areas->items, areas->count);
    *area = (StagingArea){.key = key, .memory = memory};
    return area;
}

Buffer *staging_view(StagingAreas *areas, Driver *driver, StagingKey key, Ordinal device, Error *error) {
    StagingArea *const area = find_area(areas, driver, key, error);
    if (area == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < area->view_count; i++) {
        if (area->views[i].device == device) {
            return area->views[i].buffer;
        }
    }
    Buffer *buffer = driver->backend->pin(driver, device, area->memory, &(Error){0});
    if (buffer == NULL) {
        buffer = allocate_in_place(driver, (Place){device, true, MEMORY_PINNED, .node = key.node},
                                   area->key.bytes, error);
    }
    if (buffer != NULL) {
        *APPEND(area->views, area->view_count) = (StagingView){device, buffer};
    }
    return buffer;
}

bool staging_between(StagingAreas *areas, Driver *driver, StagingKey key, const Ordinal devices[2],
                     Buffer *views[2]) {
    for (size_t i = 0; i < areas->count; i++) {
        const StagingArea *const area = &areas->items[i];
        if (area->memory == NULL && area->key.flow == key.flow && area->views[0].device == devices[0] &&
            area->views[1].device == devices[1]) {
            views[0] = area->views[0].buffer;
            views[1] = area->views[1].buffer;
            return true;
        }
    }
    if (driver->backend->share == NULL || !driver->backend->share(driver, devices, key.bytes, views)) {
        return false;
    }
    StagingArea *const area = APPEND(areas->items, areas->count);
    area->key = key;
    for (size_t i = 0; i < 2; i++) {
        *APPEND(area->views, area->view_count) = (StagingView){devices[i], views[i]};
    }
    return true;
}

void staging_free(StagingAreas *areas, Driver *driver) {
    for (size_t i = 0; i < areas->count; i++) {
        StagingArea *const area = &areas->items[i];
        for (size_t k = 0; k < area->view_count; k++) {
            driver->backend->release(driver, area->views[k].buffer);
        }
        if (area->memory != NULL) {
            host_release(area->memory);
        }
        free(area->views);
    }
    free(areas->items);
}
