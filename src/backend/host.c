#include "backend/host.h"

#include "backend/simd.h"
#include "os/system.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

/* About enough threads to outrun a Gen5 link. More would only cost wake-ups. */
#define HELPER_THREADS 16
/* One thread finishes this much before a second would have woken. */
#define BYTES_PER_THREAD MIB
#define SMALL_PAGE_BYTES (4 * KIB)

void host_start(HostContext *host) {
    topology_load(&host->topology);
    host->pool = thread_pool_create();
    host->threads = thread_pool_grow(host->pool, MIN(host->topology.layout.cores, HELPER_THREADS));
}

void host_stop(HostContext *host) {
    thread_pool_destroy(host->pool);
    topology_free(&host->topology);
}

void host_visit_share(uint64_t bytes, uint32_t member, uint32_t members, RangeVisitor visit, void *context) {
    const uint64_t period = HUGE_PAGE_BYTES * members;
    uint64_t offset = 0;
    for (; offset + period <= bytes; offset += period) {
        visit(context, offset + HUGE_PAGE_BYTES * member, HUGE_PAGE_BYTES);
    }
    const uint64_t share = round_up(divide_up(bytes - offset, members), SMALL_PAGE_BYTES);
    offset += share * member;
    if (offset < bytes) {
        visit(context, offset, MIN(share, bytes - offset));
    }
}

typedef struct {
    HostContext *host;
    RangeVisitor visit;
    Region region; /* the visitor's offsets, and `pattern`, count from here */
    uint64_t bytes;
    Pattern pattern;
    uint32_t members;
    VerifyResult result;
} PatternTask;

static void run_share(void *context, uint32_t member) {
    PatternTask *const task = context;
    PatternTask mine = {.region = task->region, .pattern = task->pattern};
    host_visit_share(task->bytes, member, task->members, task->visit, &mine);
    thread_pool_lock(task->host->pool);
    verify_result_add(&task->result, &mine.result);
    thread_pool_unlock(task->host->pool);
}

static VerifyResult run_on_threads(HostContext *host, RangeVisitor visit, Region region, uint64_t bytes,
                                   Pattern pattern) {
    const uint32_t members = (uint32_t)CLAMP(bytes / BYTES_PER_THREAD, 1, host->threads);
    PatternTask task = {host, visit, region, bytes, pattern, members, {0}};
    thread_pool_run(host->pool, members, run_share, &task);
    return task.result;
}

static void touch_range(void *context, uint64_t offset, uint64_t bytes) {
    const PatternTask *const task = context;
    for (uint64_t page = 0; page < bytes; page += SMALL_PAGE_BYTES) {
        task->region.buffer->pieces[0][offset + page] = 1;
    }
}

static void fill_range(void *context, uint64_t offset, uint64_t bytes) {
    const PatternTask *const task = context;
    for (uint64_t end = offset + bytes, run = 0; offset < end; offset += run) {
        run = end - offset;
        uint8_t *const memory = region_pointer(region_at(task->region, offset), &run);
        simd_fill(memory, task->pattern.position + offset, run, task->pattern.seed, task->pattern.flip,
                  STORE_STREAMING);
    }
}

static void check_range(void *context, uint64_t offset, uint64_t bytes) {
    PatternTask *const task = context;
    for (uint64_t end = offset + bytes, run = 0; offset < end; offset += run) {
        run = end - offset;
        const uint8_t *const memory = region_pointer(region_at(task->region, offset), &run);
        simd_check(memory, task->pattern.position + offset, run, task->pattern.seed, LOAD_STREAMING,
                   &task->result);
    }
}

bool host_map(HostContext *host, Buffer *buffer, uint64_t spare_bytes, bool huge_pages, Error *error) {
    const uint64_t bytes = buffer->bytes + spare_bytes;
    uint8_t *const memory = os_map_memory(bytes, huge_pages, buffer->place.node);
    if (memory == NULL) {
        return FAIL(error, CAUSE_NO_ROOM, "the system refused %s of host memory%s",
                    format_size(buffer->bytes).text, OS_HAS_UNIX_TREE ? "; see ulimit -v" : "");
    }
    buffer->pieces = allocate(1, sizeof *buffer->pieces);
    buffer->pieces[0] = memory;
    buffer->piece_bytes = bytes;
    topology_place(&host->topology, memory, bytes, buffer->place.node);
    run_on_threads(host, touch_range, (Region){buffer, 0}, bytes, (Pattern){0});
    return true;
}

bool host_map_aliased(Buffer *buffer, uint64_t spare_bytes, Error *error) {
    buffer->piece_bytes = buffer->bytes + spare_bytes;
    uint8_t *const memory = os_map_aliased(buffer->piece_bytes, ALIASED_PIECE_BYTES, error);
    if (memory != NULL) {
        buffer->pieces = allocate(1, sizeof *buffer->pieces);
        buffer->pieces[0] = memory;
    }
    return memory != NULL;
}

void host_unmap(Buffer *buffer, uint64_t spare_bytes) {
    os_unmap_memory(buffer->pieces[0], buffer->bytes + spare_bytes);
    free(buffer->pieces);
    buffer->pieces = NULL;
}

Buffer *host_allocate(HostContext *host, Place place, uint64_t bytes, bool huge_pages, Error *error) {
    Buffer *const buffer = allocate(1, sizeof *buffer);
    *buffer = (Buffer){.place = place, .bytes = bytes};
    if (!host_map(host, buffer, 0, huge_pages, error)) {
        free(buffer);
        return NULL;
    }
    return buffer;
}

void host_release(Buffer *buffer) {
    if (buffer != NULL) {
        host_unmap(buffer, 0);
        free(buffer);
    }
}

void host_fill(HostContext *host, Region region, uint64_t bytes, Pattern pattern) {
    run_on_threads(host, fill_range, region, bytes, pattern);
}

void host_check(HostContext *host, Region region, Layout layout, Pattern pattern, VerifyResult *result) {
    *result = (VerifyResult){0};
    for (uint32_t slot = 0; slot < layout.slots; slot++) {
        const uint64_t offset = layout_offset(layout, slot);
        const Pattern here = {.seed = pattern.seed, .position = pattern.position + offset};
        const VerifyResult part =
            run_on_threads(host, check_range, region_at(region, offset), layout.bytes, here);
        verify_result_add(result, &part);
    }
    uint64_t head_bytes = MIN(layout.bytes, sizeof result->head);
    const uint8_t *const head = region_pointer(region, &head_bytes);
    memcpy(result->head, head, head_bytes);
}

void host_copy(Region destination, Region source, uint64_t bytes) {
    for (uint64_t done = 0, run = 0; done < bytes; done += run) {
        run = bytes - done;
        const uint8_t *const from = region_pointer(region_at(source, done), &run);
        uint8_t *const to = region_pointer(region_at(destination, done), &run);
        if (destination.buffer->place.memory == MEMORY_PAGEABLE) {
            simd_copy(to, from, run, STORE_STREAMING);
        } else {
            memcpy(to, from, run);
        }
    }
}
