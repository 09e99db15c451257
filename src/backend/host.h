/* The CPU's side of a transfer: host memory, and writing and checking the pattern in it. */
#pragma once

#include "backend/buffer.h"
#include "inventory/topology.h"
#include "os/thread_pool.h"

typedef struct {
    Topology topology;
    ThreadPool *pool;
    uint32_t threads; /* of the pool, for work on memory */
} HostContext;

void host_start(HostContext *host);
void host_stop(HostContext *host);

/* Calls `visit` for each range of `bytes` that belongs to thread `member` of `members`. A given huge page
 * always belongs to the same thread, so a pinned thread works on the pages that it touched first. */
typedef void (*RangeVisitor)(void *context, uint64_t offset, uint64_t bytes);
void host_visit_share(uint64_t bytes, uint32_t member, uint32_t members, RangeVisitor visit, void *context);

/* Maps and touches buffer->bytes plus `spare_bytes`, in one piece, on the node of the buffer's place. */
bool host_map(HostContext *host, Buffer *buffer, uint64_t spare_bytes, bool huge_pages, Error *error);
/* The same for aliased memory, whose node follows the thread's policy. */
bool host_map_aliased(Buffer *buffer, uint64_t spare_bytes, Error *error);
void host_unmap(Buffer *buffer, uint64_t spare_bytes);

/* A buffer that no driver knows about. */
Buffer *host_allocate(HostContext *host, Place place, uint64_t bytes, bool huge_pages, Error *error);
void host_release(Buffer *buffer);

/* Bypasses the caches, so that the next reader reads memory. */
void host_fill(HostContext *host, Region region, uint64_t bytes, Pattern pattern);
void host_check(HostContext *host, Region region, Layout layout, Pattern pattern, VerifyResult *result);

/* Copies one chunk on the calling thread. Pageable memory is not read again soon, so it gets streaming
 * stores, which memcpy would not use for so few bytes. Pinned memory gets memcpy, since the GPU reads it
 * next. */
void host_copy(Region destination, Region source, uint64_t bytes);
