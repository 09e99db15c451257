#include "bench/transfer/arena.h"

#include "util/units.h"

#include <stdlib.h>

static bool same_memory(Place a, Place b) {
    return a.on_host ? b.on_host : !b.on_host && a.device == b.device;
}

static Arena *find_arena(Arenas *arenas, const Driver *driver, const BufferRequest *request) {
    const Place place = request->place;
    const bool has_owner = driver->backend->host_buffers_have_owners && place.memory != MEMORY_PAGEABLE;
    for (size_t i = 0; i < arenas->count; i++) {
        Arena *const arena = &arenas->items[i];
        if (same_memory(arena->place, place) && arena->is_destination == request->is_destination &&
            arena->place.memory == place.memory && arena->place.node == place.node &&
            (!has_owner || arena->place.device == place.device)) {
            return arena;
        }
    }
    Arena *const arena = APPEND(arenas->items, arenas->count);
    *arena = (Arena){.place = place, .is_destination = request->is_destination};
    return arena;
}

Buffer *allocate_in_place(Driver *driver, Place place, uint64_t bytes, Error *error) {
    const Topology *const topology = &driver->host->topology;
    if (place.node != NO_NODE) {
        topology_allocate_on(topology, place.node);
    }
    Buffer *const buffer = driver->backend->allocate(driver, place, bytes, error);
    if (place.node != NO_NODE) {
        topology_allocate_on(topology, NO_NODE);
    }
    if (buffer != NULL) {
        const bool has_choice =
            place.node != NO_NODE || (place.device != NO_ORDINAL && topology->layout.node_count > 1);
        buffer->landed_node = place.on_host && has_choice ? topology_locate(topology, buffer->pieces[0],
                                                                            MIN(bytes, buffer->piece_bytes))
                                                          : NO_NODE;
    }
    return buffer;
}

static void empty(Arena *arena, Driver *driver) {
    if (arena->buffer != NULL) {
        driver->backend->release(driver, arena->buffer);
        arena->buffer = NULL;
    }
}

static bool must_grow(const Arena *arena) {
    return arena->needed_bytes > (arena->buffer != NULL ? arena->buffer->bytes : 0);
}

/* Checks before allocating, since a host that is out of memory kills the process instead of refusing. */
static bool make_room(Arenas *arenas, Driver *driver, Place place, bool frugal, Error *error) {
    uint64_t available = 0;
    uint64_t needed = 0;
    for (int attempt = 0; attempt < 2; attempt++) {
        /* The second attempt also frees the buffers that other paths left behind. */
        needed = 0;
        for (size_t i = 0; i < arenas->count; i++) {
            Arena *const arena = &arenas->items[i];
            if (same_memory(arena->place, place) && (attempt > 0 || must_grow(arena))) {
                empty(arena, driver);
                needed += arena->needed_bytes;
            }
        }
        if (!place_free_bytes(driver, place, &available, error)) {
            return false;
        }
        if (needed <= (frugal ? available / 2 : available)) {
            return true;
        }
    }
    return FAIL(error, CAUSE_NO_ROOM, "it needs %s of %s memory and %s is free", format_size(needed).text,
                place.on_host ? "host" : "GPU", format_size(available).text);
}

static bool fill_arenas(Arenas *arenas, Driver *driver, Place place, Error *error) {
    for (size_t i = 0; i < arenas->count; i++) {
        Arena *const arena = &arenas->items[i];
        if (!same_memory(arena->place, place) || !must_grow(arena)) {
            continue;
        }
        arena->buffer = allocate_in_place(driver, arena->place, arena->needed_bytes, error);
        if (arena->buffer == NULL) {
            uint64_t available = 0;
            if (error->cause == CAUSE_NO_ROOM && place_free_bytes(driver, place, &available, &(Error){0})) {
                error_set(error, CAUSE_NO_ROOM, "%s of %s memory was refused while %s is free: %s",
                          format_size(arena->needed_bytes).text, place.on_host ? "host" : "GPU",
                          format_size(available).text, error->text);
            }
            return false;
        }
    }
    return true;
}

/* GPUs first: they refuse at once, while pinning the host's share takes seconds. */
static bool grow_arenas(Arenas *arenas, Driver *driver, bool frugal, bool *was_refused, Error *error) {
    for (int on_host = 0; on_host < 2; on_host++) {
        for (size_t i = 0; i < arenas->count; i++) {
            const Place place = arenas->items[i].place;
            if (place.on_host != on_host || !must_grow(&arenas->items[i])) {
                continue;
            }
            if (!make_room(arenas, driver, place, frugal, error)) {
                return false;
            }
            if (!fill_arenas(arenas, driver, place, error)) {
                *was_refused = error->cause == CAUSE_NO_ROOM;
                return false;
            }
        }
    }
    return true;
}

/* Memories may share a limit that none of them reports, such as that on the address space. */
static bool release_surplus(Arenas *arenas, Driver *driver) {
    bool any = false;
    for (Arena *arena = arenas->items; arena < arenas->items + arenas->count; arena++) {
        if (arena->buffer != NULL && arena->buffer->bytes > arena->needed_bytes) {
            empty(arena, driver);
            any = true;
        }
    }
    return any;
}

bool arenas_assign(Arenas *arenas, Driver *driver, const BufferRequest *requests, size_t count,
                   uint64_t bytes, bool frugal, Error *error) {
    for (size_t i = 0; i < arenas->count; i++) {
        arenas->items[i].needed_bytes = 0;
    }
    for (size_t i = 0; i < count; i++) {
        Arena *const arena = find_arena(arenas, driver, &requests[i]);
        requests[i].region->offset = arena->needed_bytes;
        arena->needed_bytes += round_up(bytes, SLOT_ALIGNMENT);
    }
    bool was_refused = false;
    if (!grow_arenas(arenas, driver, frugal, &was_refused, error) &&
        !(was_refused && release_surplus(arenas, driver) &&
          grow_arenas(arenas, driver, frugal, &was_refused, error))) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        requests[i].region->buffer = find_arena(arenas, driver, &requests[i])->buffer;
    }
    return true;
}

void arenas_free(Arenas *arenas, Driver *driver) {
    for (size_t i = 0; i < arenas->count; i++) {
        empty(&arenas->items[i], driver);
    }
    free(arenas->items);
}
