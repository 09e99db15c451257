/* Timing sums through a graphics API, as their caller sees them: recording, submitting, waiting, and adding
 * the workgroups' parts. */
#include "bench/sum/input_pool.h"
#include "bench/sum/measure.h"
#include "bench/sum/reference_sum.h"

#include <stdlib.h>
#include <string.h>

/* These APIs do not tell the size of a GPU's last cache. Four times this is beyond that of any card. */
#define ASSUMED_CACHE_BYTES (64 * MIB)
/* A part made of these bytes is a NaN, and as an integer no sum of this data. */
#define POISON_BYTE 0xFF

/* The same copies of the vector in three places, through the worker's cache. */
typedef struct {
    InputPool pageable;
    Buffer *pinned, *on_gpu, *parts;
} MirroredInputs;

static void release(Driver *driver, void *cached) {
    MirroredInputs *const inputs = cached;
    input_pool_free(&inputs->pageable, driver);
    driver->backend->release(driver, inputs->pinned);
    driver->backend->release(driver, inputs->on_gpu);
    driver->backend->release(driver, inputs->parts);
    free(inputs);
}

/* Copies the same range of the pageable memory into the pinned, or for `clears` poisons it there. */
static void write_pinned(const MirroredInputs *inputs, uint64_t offset, uint64_t length, bool clears) {
    for (uint64_t at = offset, bytes = 0; at < offset + length; at += bytes) {
        bytes = offset + length - at;
        uint8_t *const pinned = region_pointer((Region){inputs->pinned, at}, &bytes);
        if (clears) {
            memset(pinned, POISON_BYTE, bytes);
        } else {
            memcpy(pinned, inputs->pageable.buffer->pieces[0] + at, bytes);
        }
    }
}

static Buffer *allocate_if_free(Driver *driver, Place place, uint64_t bytes, Error *error) {
    uint64_t available = 0;
    return input_pool_check_room(driver, place, bytes, &available, error)
               ? driver->backend->allocate(driver, place, bytes, error)
               : NULL;
}

static bool create_inputs(WorkerContext *worker, Vector vector, MirroredInputs *inputs, Error *error) {
    Driver *const driver = worker->driver;
    InputPool *const pool = &inputs->pageable;
    if (!input_pool_prepare(pool, driver, place_pageable_for(worker->gpu), vector, ASSUMED_CACHE_BYTES,
                            error)) {
        return false;
    }
    inputs->on_gpu = allocate_if_free(driver, place_on_gpu(worker->gpu), pool->copies * pool->stride, error);
    if (inputs->on_gpu == NULL) {
        return false;
    }
    /* A copy that two pieces share would be added in another order than the rest, and round otherwise. */
    pool->copies = CLAMP(inputs->on_gpu->piece_bytes / pool->stride, 1, pool->copies);
    const uint64_t bytes = pool->copies * pool->stride;
    const uint64_t part_bytes =
        (uint64_t)inputs->on_gpu->piece_count * SUM_PARTS_PER_PIECE * sizeof(SumTotal);
    inputs->pinned = allocate_if_free(driver, place_pinned_for(worker->gpu), bytes, error);
    inputs->parts = inputs->pinned != NULL
                        ? allocate_if_free(driver, place_pinned_for(worker->gpu), part_bytes, error)
                        : NULL;
    if (inputs->parts == NULL) {
        return false;
    }
    input_pool_write(pool, worker->host);
    write_pinned(inputs, 0, bytes, false);
    const Transfer upload = {.device = worker->gpu,
                             .method = METHOD_ENGINE,
                             .source = {inputs->pinned, 0},
                             .destination = {inputs->on_gpu, 0},
                             .layout = {bytes, 1},
                             .copies = 1};
    TransferDetails details = transfer_details_blank();
    return driver->backend->submit(driver, &upload, 0, &details, error) &&
           driver->backend->wait(driver, worker->gpu, 0, error);
}

static MirroredInputs *get_inputs(WorkerContext *worker, Vector vector, Error *error) {
    const Label key = label("sum of %s %s %.0f on %d", element_names[vector.type], data_names[vector.data],
                            (double)vector.elements, worker->gpu);
    if (worker_cache_find(worker, key.text) == NULL) {
        worker_cache_keep(worker, key.text, allocate(1, sizeof(MirroredInputs)), release);
        if (!create_inputs(worker, vector, worker->cached, error)) {
            return NULL;
        }
    }
    return worker->cached;
}

static SumTotal add_parts(Element type, const SumTotal *parts, uint32_t count) {
    SumTotal sum = {0};
    FOR_EACH(part, parts, count) {
        float single = 0;
        memcpy(&single, part, sizeof single);
        sum = sum_total_add(type, sum, type == ELEMENT_F32 ? (SumTotal){.real = single} : *part);
    }
    return sum;
}

/* Whatever the call is to write is poisoned first, so that a lost copy or dispatch is noticed. */
static bool time_call(Driver *driver, MirroredInputs *inputs, SumCheck *check, double *seconds,
                      Error *error) {
    const SumMethod method = check->params.method;
    const uint64_t offset = input_pool_next(&inputs->pageable).offset;
    const DeviceSum sum = {.type = check->params.vector.type,
                           .bytes = vector_bytes(check->params.vector),
                           .upload = {sum_uploads(method) ? inputs->pinned : NULL, offset},
                           .vector = {inputs->on_gpu, offset},
                           .parts = inputs->parts};
    const uint64_t staged_bytes = method == SUM_ONE_PASS_PAGEABLE ? sum.bytes : 0;
    memset(inputs->parts->pieces[0], POISON_BYTE, inputs->parts->bytes);
    write_pinned(inputs, offset, staged_bytes, true);
    if (sum_uploads(method) &&
        !driver->backend->fill(driver, sum.vector, inputs->pageable.stride, (Pattern){0}, error)) {
        return false;
    }
    uint32_t part_count = 0;
    const double start = os_now();
    write_pinned(inputs, offset, staged_bytes, false); /* the API reads no pageable memory itself */
    if (!driver->backend->sum(driver, &sum, &part_count, error)) {
        return false;
    }
    const SumTotal total = add_parts(sum.type, (const SumTotal *)inputs->parts->pieces[0], part_count);
    *seconds = os_now() - start;
    return sum_check_add(check, total, error);
}

bool sum_through_graphics_api(WorkerContext *worker, SumResult *result, Error *error) {
    MirroredInputs *const inputs =
        transfer_suits_graphics_api(worker->driver, &(Transfer){0}, result->api, error)
            ? get_inputs(worker, result->params.vector, error)
            : NULL;
    SumCheck check = sum_check_begin(&result->params);
    double seconds = 0;
    bool ok = inputs != NULL && time_call(worker->driver, inputs, &check, &seconds, error);
    for (const double start = os_now(); ok && sum_wants_more(result, start);) {
        ok = time_call(worker->driver, inputs, &check, &seconds, error);
        result_add_sample(&result->base, seconds * GIGA);
    }
    if (!ok) {
        worker_cache_clear(worker); /* it may be incomplete, or hold poison */
        return false;
    }
    sum_check_report(&check, result);
    result->cached = input_pool_may_be_cached(&inputs->pageable, ASSUMED_CACHE_BYTES);
    result->host_clock = true;
    return true;
}
