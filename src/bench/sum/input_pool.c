#include "bench/sum/input_pool.h"

#include "bench/sum/vector.h"

#include "bench/transfer/arena.h"
#include "os/system.h"
#include "util/units.h"

#include <string.h>

/* Caches do not evict strictly the oldest line, so twice their size is too little. */
#define STOCK_CACHES 4
/* Writing more for every size would take longer than the sums. */
#define STOCK_MAX_BYTES GIB
/* A whole transaction of any memory system. */
#define COPY_ALIGNMENT 256
/* A host that is out of memory kills rather than refuses, so some is left. */
#define USABLE_SHARE 0.8

static bool make_room(Stock *stock, Driver *driver, Place place, uint64_t wanted, Error *error) {
    stock_free(stock, driver);
    uint64_t available = 0;
    if (!place_free_bytes(driver, place, &available, error)) {
        return false;
    }
    if ((double)stock->stride > (double)available * USABLE_SHARE) {
        return FAIL(error, CAUSE_NO_ROOM, "it needs %s of %s memory and %s is free",
                    format_size(stock->stride).text, place.on_host ? "host" : "GPU",
                    format_size(available).text);
    }
    stock->buffer =
        driver->backend->allocate(driver, place, MAX(MIN(wanted, available / 2), stock->stride), error);
    return stock->buffer != NULL;
}

bool stock_prepare(Stock *stock, Driver *driver, Place place, Vector vector, uint64_t cache_bytes,
                   Error *error) {
    if (stock->is_written && stock->vector.type == vector.type && stock->vector.data == vector.data &&
        stock->vector.elements == vector.elements) {
        return true;
    }
    *stock = (Stock){.buffer = stock->buffer,
                     .vector = vector,
                     .stride = round_up(MAX(vector_bytes(vector), 1), COPY_ALIGNMENT)};
    const uint64_t wanted = round_up(CLAMP(STOCK_CACHES * cache_bytes, 1, STOCK_MAX_BYTES), stock->stride);
    if ((stock->buffer == NULL || stock->buffer->bytes < wanted) &&
        !make_room(stock, driver, place, wanted, error)) {
        return false;
    }
    stock->copies = MIN(wanted, stock->buffer->bytes) / stock->stride;
    return true;
}

typedef struct {
    const Stock *stock;
    uint32_t members;
    bool repeats; /* the first copy is written, and the others are to be made from it */
} Writing;

static void write_stretch(void *context, uint64_t offset, uint64_t bytes) {
    const Stock *const stock = context;
    const Vector vector = stock->vector;
    uint8_t *const memory = stock->buffer->pieces[0];
    const uint64_t end = (offset + bytes) / element_bytes(vector.type);
    for (uint64_t i = offset / element_bytes(vector.type); i < end; i++) {
        write_element(memory, vector.type, vector.data, i);
    }
}

static void write_share(void *context, uint32_t member) {
    const Writing *const writing = context;
    const Stock *const stock = writing->stock;
    uint8_t *const memory = stock->buffer->pieces[0];
    if (!writing->repeats) {
        host_visit_share(vector_bytes(stock->vector), member, writing->members, write_stretch, (void *)stock);
    }
    for (uint64_t copy = 1 + member; writing->repeats && copy < stock->copies; copy += writing->members) {
        memcpy(memory + copy * stock->stride, memory, stock->stride);
    }
}

void stock_write(Stock *stock, HostContext *host) {
    for (int repeats = 0; repeats < 2 && !stock->is_written; repeats++) {
        thread_pool_run(host->pool, host->threads, write_share,
                        &(Writing){stock, host->threads, repeats != 0});
    }
    stock->is_written = true;
    /* The first copy has just been read many times. */
    stock->next = MAX(stock->next, 1);
}

Region stock_take(Stock *stock) {
    return (Region){stock->buffer, stock->next++ % stock->copies * stock->stride};
}

bool stock_may_be_cached(const Stock *stock, uint64_t cache_bytes) {
    return stock->copies * stock->stride < 2 * cache_bytes;
}

void stock_free(Stock *stock, Driver *driver) {
    if (stock->buffer != NULL) {
        driver->backend->release(driver, stock->buffer);
    }
    stock->buffer = NULL;
    stock->is_written = false;
}
