/* Copies of one vector, side by side. Each call takes the next, so that none finds its input in a cache. */
#pragma once

#include "backend/backend.h"
#include "model/sum_result.h"

typedef struct {
    Buffer *buffer; /* NULL at first */
    bool is_written;
    Vector vector;
    uint64_t stride; /* bytes from one copy to the next */
    uint64_t copies, next;
} InputPool;

/* Fails with CAUSE_NO_ROOM unless that much can be spared. */
bool input_pool_check_room(Driver *driver, Place place, uint64_t bytes, uint64_t *available, Error *error);
/* Makes room for enough copies to exceed `cache_bytes`, reusing the buffer if it is large enough. The caller
 * must then write them, unless `is_written` is set. */
bool input_pool_prepare(InputPool *inputs, Driver *driver, Place place, Vector vector, uint64_t cache_bytes,
                        Error *error);
/* Writes the copies of a pool in host memory, on all the host's threads. */
void input_pool_write(InputPool *inputs, HostContext *host);
Region input_pool_next(InputPool *inputs);
bool input_pool_may_be_cached(const InputPool *inputs, uint64_t cache_bytes);
void input_pool_free(InputPool *inputs, Driver *driver);
