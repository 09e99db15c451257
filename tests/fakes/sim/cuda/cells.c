#include "cuda/cells.h"

#include "cuda/deferred.h"

#include <string.h>

enum { PAGE_BYTES = 4096 };

static bool covers(const Place *place, uint64_t bytes, uint64_t cell) {
    return place->device != NULL && place->data != NULL && cell - place->cell < bytes;
}

/* If one write covers both pages, the later address wins. */
static bool apply_alias(const Place *written, uint64_t bytes, const BadCell *bad) {
    const uint64_t low = (bad->at < bad->alias ? bad->at : bad->alias) / PAGE_BYTES * PAGE_BYTES;
    const uint64_t high = (bad->at < bad->alias ? bad->alias : bad->at) / PAGE_BYTES * PAGE_BYTES;
    const bool from_high = covers(written, bytes, high);
    if (!from_high && !covers(written, bytes, low)) {
        return false;
    }
    const uint8_t *const from = data_of_cell(written->device, from_high ? high : low);
    uint8_t *const to = data_of_cell(written->device, from_high ? low : high);
    if (to != NULL && to != from) {
        write_deferred(from, PAGE_BYTES);
        discard_deferred(to, PAGE_BYTES);
        memcpy(to, from, PAGE_BYTES);
    }
    return true;
}

bool apply_bad_cells(const Place *written, uint64_t bytes) {
    bool any = false;
    for (uint32_t i = 0; written->device != NULL && i < gpu_of(written->device)->bad_cell_count; i++) {
        const BadCell *const bad = &gpu_of(written->device)->bad_cells[i];
        if (bad->kind == CELL_ALIAS) {
            any |= apply_alias(written, bytes, bad);
        } else if (bad->kind == CELL_STUCK && covers(written, bytes, bad->at)) {
            uint8_t *const byte = written->data + (bad->at - written->cell);
            write_deferred(byte, 1);
            *byte = (uint8_t)((*byte & ~(1U << bad->bit)) | (unsigned int)bad->stuck << bad->bit);
            any = true;
        }
    }
    return any;
}

double slowdown_of(const Operation *operation) {
    const Gpu *const gpu = gpu_of(operation->initiator);
    if (operation->from.device != operation->initiator || operation->to.device != operation->initiator) {
        return 1;
    }
    double slowdown = simulated_seconds() >= gpu->fades.after ? gpu->fades.slowdown : 1;
    for (uint32_t i = 0; i < gpu->bad_cell_count && operation->kind == OPERATION_PASS; i++) {
        const BadCell *const bad = &gpu->bad_cells[i];
        if (covers(&operation->from, operation->bytes, bad->at) ||
            covers(&operation->to, operation->bytes, bad->at)) {
            slowdown *= bad->slowdown;
        }
    }
    return slowdown;
}
