/* Copies of one vector, side by side. Each call takes the next, so that none finds its input in a cache. */
#pragma once

#include "backend/backend.h"
#include "model/sum_params.h"

typedef struct {
    Buffer *buffer; /* NULL at first */
    bool is_written;
    Vector vector;
    uint64_t stride; /* bytes from one copy to the next */
    uint64_t copies, next;
} Stock;

/* Makes room for as many copies as outsize `cache_bytes`, keeping a buffer that is large enough. They still
 * have to be written, unless is_written. */
bool stock_prepare(Stock *stock, Driver *driver, Place place, Vector vector, uint64_t cache_bytes,
                   Error *error);
/* For a stock in host memory, on all the host's threads. */
void stock_write(Stock *stock, HostContext *host);
Region stock_take(Stock *stock);
bool stock_may_be_cached(const Stock *stock, uint64_t cache_bytes);
void stock_free(Stock *stock, Driver *driver);
