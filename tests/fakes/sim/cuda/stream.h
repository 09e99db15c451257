#pragma once

#include "cuda/operation.h"

typedef struct CUstream_st {
    const Device *device;
    bool blocking;
    Operation *head;
    Operation *tail;
    uint64_t recorded_batch; /* of the last event that it reached */
    struct CUstream_st *next_busy;
} Stream;

Stream *new_stream(const Device *device, bool blocking);

/* The stream behind a handle, where NULL is the current context's default. NULL for a bad handle. */
Stream *find_stream(CUstream handle);

/* Waits for the default stream of the current context, and for its streams that synchronise with it. */
CUresult synchronize_blocking_streams(void);

void release_mark(Mark *mark);
