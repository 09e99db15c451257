/* Pinned host memory that data passes through in chunks, on its way to or from a GPU. */
#pragma once

#include "backend/backend.h"

typedef struct {
    uint32_t flow; /* its number within the sample */
    int32_t node;
    uint64_t bytes;
} StagingKey;

typedef struct {
    Ordinal device;
    Buffer *buffer;
} StagingView;

typedef struct {
    StagingKey key;
    Buffer *memory; /* shared by the views that could pin it; NULL where two GPUs share memory of their own */
    StagingView *views; /* one for each device that has used it */
    size_t view_count;
} StagingArea;

typedef struct {
    StagingArea *items;
    size_t count;
} StagingAreas;

/* A flow's staging area, as `device` sees it. Two devices' views are the same memory where both drivers can
 * pin it, and separate buffers otherwise. */
Buffer *staging_view(StagingAreas *areas, Driver *driver, StagingKey key, Ordinal device, Error *error);
/* The same as two GPUs see it, where their API has memory that they share without the CPU. */
bool staging_between(StagingAreas *areas, Driver *driver, StagingKey key, const Ordinal devices[2],
                     Buffer *views[2]);
void staging_free(StagingAreas *areas, Driver *driver);
