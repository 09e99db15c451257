/* The CPU's side of a transfer: host memory, and writing and checking the pattern in it. */
#pragma once

#include "backend/buffer.h"
#include "inventory/topology.h"
#include "os/thread_pool.h"
#include "util/error.h"

typedef struct {
    Topology topology;
    ThreadPool *pool;
    uint32_t threads; /* recruited to share out work on memory */
} HostContext;

void host_start(HostContext *host);
void host_stop(HostContext *host);

/* Calls `visit` for each stretch of `bytes` that falls to `member` of `members`. A given huge page always
 * falls to the same member, so a pinned thread works on the pages that it touched first. */
typedef void (*Visitor)(void *context, uint64_t offset, uint64_t bytes);
void host_visit_share(uint64_t bytes, uint32_t member, uint32_t members, Visitor visit, void *context);

/* Gives `buffer` buffer->bytes and `spare_bytes` more of touched memory on its place's node, in one piece. */
bool host_map(HostContext *host, Buffer *buffer, uint64_t spare_bytes, bool huge_pages, Error *error);
void host_unmap(Buffer *buffer, uint64_t spare_bytes);

/* A buffer that no driver knows about. */
Buffer *host_allocate(HostContext *host, Place place, uint64_t bytes, bool huge_pages, Error *error);
void host_release(Buffer *buffer);

/* Writes around the caches, so that what follows reads memory. */
void host_fill(HostContext *host, Region region, uint64_t bytes, Pattern pattern);
void host_check(HostContext *host, Region region, Layout layout, Pattern pattern, VerifyResult *tally);

/* On the calling thread. A chunk is too small for memcpy to stream it, so this streams into pageable memory,
 * which is not read again soon; pinned memory is, by the GPU. */
void host_copy(Region destination, Region source, uint64_t bytes);
