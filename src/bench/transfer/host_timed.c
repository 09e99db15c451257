#include "bench/transfer/host_timed.h"

#include "os/system.h"

#include <math.h>
#include <stdlib.h>

/* Chunks in flight between two GPUs: one going down and one going up, and as many again queued behind. */
#define STAGING_DEPTH 4
/* The first and last chunk overlap with nothing, so a copy wants many; each costs some 10 us to submit. */
#define CHUNKS_PER_COPY 32
#define CHUNKS_PER_THREAD 8
#define CHUNK_MIN_BYTES (64 * KIB)
#define CHUNK_MAX_BYTES (4 * MIB)
/* A pipeline's thread fills one chunk while the GPU takes its other. */
#define PIPELINE_DEPTH 2
#define PIPELINE_THREADS_MAX 16

/* One thread's part in a flow. */
typedef struct {
    const Transfer *transfer;
    Timing *timing;
    int32_t node;
    bool pipelined;
    uint32_t index, thread_count; /* among the flow's threads */
    Buffer *down, *up;            /* the staging area, as the source's and the destination's GPU see it */
    uint32_t down_lane, up_lane;
    TransferDetails details;
    double start, marks[MARK_MAX];
    Error error;
} CopyThread;

typedef struct {
    Driver *driver;
    CopyThread *threads;
} CopyThreads;

static bool submit_in_turn(Driver *driver, CopyThread *thread, const Transfer *transfer, uint32_t lane) {
    if (driver->backend->submit_is_thread_safe) {
        return driver->backend->submit(driver, transfer, lane, &thread->details, &thread->error);
    }
    thread_pool_lock(driver->host->pool);
    const bool ok = driver->backend->submit(driver, transfer, lane, &thread->details, &thread->error);
    thread_pool_unlock(driver->host->pool);
    return ok;
}

static bool submit(Driver *driver, CopyThread *thread, Ordinal device, uint32_t lane, Region destination,
                   Region source, uint64_t bytes) {
    const Transfer hop = {.device = device,
                          .method = thread->transfer->method,
                          .source = source,
                          .destination = destination,
                          .layout = {bytes, 1},
                          .copies = 1,
                          .concurrent = thread->transfer->concurrent};
    return submit_in_turn(driver, thread, &hop, lane);
}

static bool wait_for(Driver *driver, CopyThread *thread, Ordinal device, uint32_t lane) {
    return driver->backend->wait(driver, device, lane, &thread->error);
}

/* One copy, cut into chunks; a thread takes every `thread_count`-th and has `depth` places for them in the
 * staging area. */
typedef struct {
    Region source, destination;
    uint64_t bytes, chunk_bytes, count;
    uint32_t depth;
} Chunks;

typedef struct {
    Region source, destination;
    uint64_t bytes;
    uint64_t staging_offset;
    uint32_t lane;
} Chunk;

static Chunks split_copy(const CopyThread *thread, uint32_t copy, uint32_t depth) {
    const Transfer *const transfer = thread->transfer;
    const uint64_t offset = layout_offset(transfer->layout, copy);
    const uint64_t bytes = transfer->layout.bytes;
    const uint64_t each = divide_up(bytes, thread->thread_count);
    const uint64_t parts =
        MAX(thread->pipelined ? CHUNKS_PER_THREAD : CHUNKS_PER_COPY, divide_up(each, CHUNK_MAX_BYTES));
    const uint64_t chunk_bytes = round_up(MAX(divide_up(each, parts), CHUNK_MIN_BYTES), SLOT_ALIGNMENT);
    const uint64_t count =
        (divide_up(bytes, chunk_bytes) + thread->thread_count - 1 - thread->index) / thread->thread_count;
    return (Chunks){region_at(transfer->source, offset),
                    region_at(transfer->destination, offset),
                    bytes,
                    chunk_bytes,
                    count,
                    depth};
}

static Chunk chunk_at(const CopyThread *thread, const Chunks *chunks, uint64_t number) {
    const uint64_t offset = (number * thread->thread_count + thread->index) * chunks->chunk_bytes;
    const uint32_t place = thread->index * chunks->depth + (uint32_t)(number % chunks->depth);
    return (Chunk){region_at(chunks->source, offset), region_at(chunks->destination, offset),
                   MIN(chunks->chunk_bytes, chunks->bytes - offset), place * chunks->chunk_bytes, place};
}

/* A chunk takes up to three steps: down from a GPU to the staging area, across by the CPU, and up. */
static bool start_down(Driver *driver, CopyThread *thread, Chunk chunk) {
    return thread->down == NULL ||
           submit(driver, thread, chunk.source.buffer->place.device, thread->down_lane + chunk.lane,
                  (Region){thread->down, chunk.staging_offset}, chunk.source, chunk.bytes);
}

static bool pass_across(Driver *driver, CopyThread *thread, Chunk chunk) {
    if (thread->down != NULL &&
        !wait_for(driver, thread, chunk.source.buffer->place.device, thread->down_lane + chunk.lane)) {
        return false;
    }
    const Region from = thread->down != NULL ? (Region){thread->down, chunk.staging_offset} : chunk.source;
    const Region to = thread->up != NULL ? (Region){thread->up, chunk.staging_offset} : chunk.destination;
    /* Two views of one memory have the same address, or none. */
    if (from.buffer->pieces[0] != to.buffer->pieces[0]) {
        host_copy(to, from, chunk.bytes);
    }
    return thread->up == NULL || submit(driver, thread, chunk.destination.buffer->place.device,
                                        thread->up_lane + chunk.lane, chunk.destination, to, chunk.bytes);
}

static bool finish_up(Driver *driver, CopyThread *thread, Chunk chunk) {
    return thread->up == NULL ||
           wait_for(driver, thread, chunk.destination.buffer->place.device, thread->up_lane + chunk.lane);
}

static bool copy_in_chunks(Driver *driver, CopyThread *thread, uint32_t copy) {
    const Chunks chunks = split_copy(thread, copy, thread->pipelined ? PIPELINE_DEPTH : STAGING_DEPTH);
    /* The next chunk starts on its way down before this one is waited for. */
    const uint64_t lag = thread->down != NULL;
    bool ok = true;
    for (uint64_t step = 0; ok && step < chunks.count + chunks.depth; step++) {
        ok = (step < chunks.depth ||
              finish_up(driver, thread, chunk_at(thread, &chunks, step - chunks.depth))) &&
             (step >= chunks.count || start_down(driver, thread, chunk_at(thread, &chunks, step))) &&
             (step < lag || step - lag >= chunks.count ||
              pass_across(driver, thread, chunk_at(thread, &chunks, step - lag)));
    }
    return ok;
}

static bool copy_whole(Driver *driver, CopyThread *thread, uint32_t copy) {
    const Transfer *const transfer = thread->transfer;
    const uint64_t offset = layout_offset(transfer->layout, copy);
    Transfer one = *transfer;
    one.source = region_at(transfer->source, offset);
    one.destination = region_at(transfer->destination, offset);
    return submit_in_turn(driver, thread, &one, thread->down_lane) &&
           wait_for(driver, thread, transfer->device, thread->down_lane);
}

static void run_thread(void *context, uint32_t member) {
    const CopyThreads *const all = context;
    Driver *const driver = all->driver;
    CopyThread *const thread = &all->threads[member];
    if (thread->node != NO_NODE) {
        topology_run_near(&driver->host->topology, thread->node);
    }
    const bool chunked = thread->down != NULL || thread->up != NULL;
    thread_pool_barrier(driver->host->pool);
    thread->start = os_now();
    for (uint32_t copy = 0; copy < thread->transfer->copies; copy++) {
        if (!(chunked ? copy_in_chunks(driver, thread, copy) : copy_whole(driver, thread, copy))) {
            break;
        }
        const int32_t mark = transfer_mark_after(thread->transfer, copy);
        if (mark >= 0) {
            thread->marks[mark] = os_now();
        }
    }
    if (thread->node != NO_NODE) {
        topology_run_near(&driver->host->topology, NO_NODE);
    }
}

static bool take_lanes(uint32_t *used, Ordinal device, uint32_t count, uint32_t *first, Error *error) {
    *first = used[device];
    used[device] += count;
    return used[device] <= LANE_MAX || FAIL(error, CAUSE_UNSUPPORTED, "too many copies at once for one GPU");
}

/* Gives a flow its staging area and its lanes. */
static bool assign_resources(StagingAreas *areas, Driver *driver, uint32_t flow, uint32_t *lanes_used,
                             CopyThread *thread, Error *error) {
    const Transfer *const transfer = thread->transfer;
    if (!thread->pipelined && transfer->submit_mode != SUBMIT_STAGED) {
        return take_lanes(lanes_used, transfer->device, 1, &thread->down_lane, error);
    }
    if (!thread->pipelined && transfer->device != transfer->source.buffer->place.device) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "both GPUs work on this staged copy, so it counts as --initiator source");
    }
    const uint32_t lanes = thread->pipelined ? PIPELINE_DEPTH * thread->thread_count : STAGING_DEPTH;
    const Place ends[] = {transfer->source.buffer->place, transfer->destination.buffer->place};
    Buffer **const views[] = {&thread->down, &thread->up};
    uint32_t *const first_lanes[] = {&thread->down_lane, &thread->up_lane};
    const StagingKey key = {flow, thread->node, lanes * CHUNK_MAX_BYTES};
    Buffer *shared[2];
    const bool is_shared =
        !thread->pipelined &&
        staging_between(areas, driver, key, (Ordinal[]){ends[0].device, ends[1].device}, shared);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i].on_host) {
            continue;
        }
        *views[i] = is_shared ? shared[i] : staging_view(areas, driver, key, ends[i].device, error);
        if (*views[i] == NULL || !take_lanes(lanes_used, ends[i].device, lanes, first_lanes[i], error)) {
            return false;
        }
    }
    return true;
}

static bool collect_timings(const CopyThread *threads, uint32_t count, Error *error) {
    double start = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        start = MIN(start, threads[i].start);
    }
    for (uint32_t i = 0; i < count; i++) {
        const CopyThread *const thread = &threads[i];
        if (thread->error.cause != CAUSE_NONE) {
            *error = thread->error;
            return false;
        }
        for (uint32_t mark = 0; mark < thread->transfer->marks; mark++) {
            thread->timing->marks[mark] = MAX(thread->timing->marks[mark], thread->marks[mark] - start);
        }
        if (thread->index == 0) {
            thread->timing->details = thread->details;
            thread->timing->details.host_clock = true;
            thread->timing->details.threads = thread->pipelined ? thread->thread_count : 0;
            thread->timing->queueing_seconds = NAN;
        }
    }
    return true;
}

static uint32_t threads_per_flow(const HostContext *host, const TransferParams *params) {
    if (params->mode.memory != MEMORY_PIPELINED) {
        return 1;
    }
    /* Waiting threads spin, so a few cores are left for the driver and the system. */
    const uint32_t cores = host->topology.layout.cores;
    const uint64_t useful = divide_up(params->layout.bytes, CHUNK_MIN_BYTES * PIPELINE_DEPTH);
    const uint64_t affordable = MIN((cores - cores / 8) / params->flow_count, PIPELINE_THREADS_MAX);
    return (uint32_t)CLAMP(affordable, 1, useful);
}

bool time_on_host(StagingAreas *areas, Driver *driver, const TransferParams *params,
                  const Transfer *transfers, Timing *timings, Error *error) {
    const uint32_t thread_count = threads_per_flow(driver->host, params);
    const uint32_t count = (uint32_t)params->flow_count * thread_count;
    if (thread_pool_grow(driver->host->pool, count) < count) {
        return FAIL(error, CAUSE_NO_ROOM, "the system refused %u threads", count);
    }
    CopyThreads all = {driver, allocate(count, sizeof *all.threads)};
    uint32_t lanes_used[DEVICE_MAX] = {0};
    bool ok = true;
    for (uint32_t flow = 0; ok && flow < params->flow_count; flow++) {
        CopyThread thread = {.transfer = &transfers[flow],
                             .timing = &timings[flow],
                             .node = params->flows[flow].numa_node,
                             .pipelined = params->mode.memory == MEMORY_PIPELINED,
                             .thread_count = thread_count,
                             .details = transfer_details_blank()};
        ok = assign_resources(areas, driver, flow, lanes_used, &thread, error);
        for (; thread.index < thread_count; thread.index++) {
            all.threads[flow * thread_count + thread.index] = thread;
        }
    }
    if (ok) {
        thread_pool_run(driver->host->pool, count, run_thread, &all);
        ok = collect_timings(all.threads, count, error);
    }
    free(all.threads);
    return ok;
}
