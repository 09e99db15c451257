#include "bench/sum/input_pool.h"

#include "bench/sum/vector.h"
#include "util/units.h"

#include <string.h>

/* The pool's size, in caches. Two are too few, since caches do not strictly evict the oldest line. */
#define POOL_CACHES 4
/* Writing a larger pool for every length would take longer than the sums. */
#define POOL_MAX_BYTES GIB
/* A whole transaction of any memory system. */
#define COPY_ALIGNMENT 256
/* A host that is out of memory kills rather than refuses, so some is left. */
#define USABLE_SHARE 0.8

bool input_pool_check_room(Driver *driver, Place place, uint64_t bytes, uint64_t *available, Error *error) {
    return place_free_bytes(driver, place, available, error) &&
           ((double)bytes <= (double)*available * USABLE_SHARE ||
            FAIL(error, CAUSE_NO_ROOM, "it needs %s of %s memory and %s is free", format_size(bytes).text,
                 place.on_host ? "host" : "GPU", format_size(*available).text));
}

static bool make_room(InputPool *inputs, Driver *driver, Place place, uint64_t wanted, Error *error) {
    input_pool_free(inputs, driver);
    uint64_t available = 0;
    if (!input_pool_check_room(driver, place, inputs->stride, &available, error)) {
        return false;
    }
    inputs->buffer =
        driver->backend->allocate(driver, place, MAX(MIN(wanted, available / 2), inputs->stride), error);
    return inputs->buffer != NULL;
}

bool input_pool_prepare(InputPool *inputs, Driver *driver, Place place, Vector vector, uint64_t cache_bytes,
                        Error *error) {
    if (inputs->buffer != NULL && inputs->buffer->place.memory != place.memory) {
        input_pool_free(inputs, driver);
    }
    if (inputs->is_written && inputs->vector.type == vector.type && inputs->vector.data == vector.data &&
        inputs->vector.elements == vector.elements) {
        return true;
    }
    *inputs = (InputPool){.buffer = inputs->buffer,
                          .vector = vector,
                          .stride = round_up(MAX(vector_bytes(vector), 1), COPY_ALIGNMENT)};
    const uint64_t wanted = round_up(CLAMP(POOL_CACHES * cache_bytes, 1, POOL_MAX_BYTES), inputs->stride);
    if ((inputs->buffer == NULL || inputs->buffer->bytes < wanted) &&
        !make_room(inputs, driver, place, wanted, error)) {
        return false;
    }
    inputs->copies = MIN(wanted, inputs->buffer->bytes) / inputs->stride;
    return true;
}

typedef struct {
    InputPool *inputs;
    uint32_t threads;
} FillTask;

static void write_range(void *context, uint64_t offset, uint64_t bytes) {
    const InputPool *const inputs = context;
    const Vector vector = inputs->vector;
    uint8_t *const memory = inputs->buffer->pieces[0];
    const uint64_t end = (offset + bytes) / element_bytes(vector.type);
    for (uint64_t i = offset / element_bytes(vector.type); i < end; i++) {
        write_element(memory, vector.type, vector.data, i);
    }
}

static void write_first_copy(void *context, uint32_t thread) {
    const FillTask *const task = context;
    host_visit_share(vector_bytes(task->inputs->vector), thread, task->threads, write_range, task->inputs);
}

static void repeat_first_copy(void *context, uint32_t thread) {
    const FillTask *const task = context;
    uint8_t *const memory = task->inputs->buffer->pieces[0];
    for (uint64_t copy = 1 + thread; copy < task->inputs->copies; copy += task->threads) {
        memcpy(memory + copy * task->inputs->stride, memory, task->inputs->stride);
    }
}

void input_pool_write(InputPool *inputs, HostContext *host) {
    if (!inputs->is_written) {
        thread_pool_run(host->pool, host->threads, write_first_copy, &(FillTask){inputs, host->threads});
        thread_pool_run(host->pool, host->threads, repeat_first_copy, &(FillTask){inputs, host->threads});
    }
    inputs->is_written = true;
    /* The first copy has just been read many times and is in the cache, so it is skipped. */
    inputs->next = MAX(inputs->next, 1);
}

Region input_pool_next(InputPool *inputs) {
    return (Region){inputs->buffer, inputs->next++ % inputs->copies * inputs->stride};
}

bool input_pool_may_be_cached(const InputPool *inputs, uint64_t cache_bytes) {
    return inputs->copies * inputs->stride < 2 * cache_bytes;
}

void input_pool_free(InputPool *inputs, Driver *driver) {
    driver->backend->release(driver, inputs->buffer);
    inputs->buffer = NULL;
    inputs->is_written = false;
}
