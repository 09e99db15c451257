#include "bench/transfer/host_timed.h"

#include "os/system.h"

#include <math.h>
#include <stdlib.h>

/* Chunks in flight between two GPUs: one going down and one going up, and as many again queued behind. */
#define RELAY_DEPTH 4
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
    uint32_t rank, ranks; /* among the flow's threads */
    Buffer *down, *up;    /* the relay, as the source's and the destination's GPU see it */
    uint32_t down_lane, up_lane;
    TransferDetails details;
    double start, marks[MARK_MAX];
    Error error;
} Hand;

typedef struct {
    Driver *driver;
    Hand *hands;
} Crew;

static bool submit_in_turn(Driver *driver, Hand *hand, const Transfer *transfer, uint32_t lane) {
    if (driver->backend->submit_is_thread_safe) {
        return driver->backend->submit(driver, transfer, lane, &hand->details, &hand->error);
    }
    thread_pool_lock(driver->host->pool);
    const bool ok = driver->backend->submit(driver, transfer, lane, &hand->details, &hand->error);
    thread_pool_unlock(driver->host->pool);
    return ok;
}

static bool submit(Driver *driver, Hand *hand, int32_t device, uint32_t lane, Region destination,
                   Region source, uint64_t bytes) {
    const Transfer hop = {.device = device,
                          .method = hand->transfer->method,
                          .source = source,
                          .destination = destination,
                          .layout = {bytes, 1},
                          .copies = 1,
                          .sharers = hand->transfer->sharers};
    return submit_in_turn(driver, hand, &hop, lane);
}

static bool wait_for(Driver *driver, Hand *hand, int32_t device, uint32_t lane) {
    return driver->backend->wait(driver, device, lane, &hand->error);
}

/* One copy, cut into chunks; a thread takes every `ranks`-th and has `depth` places for them in the relay. */
typedef struct {
    Region source, destination;
    uint64_t bytes, chunk_bytes, count;
    uint32_t depth;
} Chunks;

typedef struct {
    Region source, destination;
    uint64_t bytes;
    uint64_t relay_offset;
    uint32_t lane;
} Chunk;

static Chunks cut(const Hand *hand, uint32_t copy, uint32_t depth) {
    const Transfer *const transfer = hand->transfer;
    const uint64_t offset = layout_offset(transfer->layout, copy);
    const uint64_t bytes = transfer->layout.bytes;
    const uint64_t each = divide_up(bytes, hand->ranks);
    const uint64_t parts =
        MAX(hand->pipelined ? CHUNKS_PER_THREAD : CHUNKS_PER_COPY, divide_up(each, CHUNK_MAX_BYTES));
    const uint64_t chunk_bytes = round_up(MAX(divide_up(each, parts), CHUNK_MIN_BYTES), SLOT_ALIGNMENT);
    const uint64_t count = (divide_up(bytes, chunk_bytes) + hand->ranks - 1 - hand->rank) / hand->ranks;
    return (Chunks){region_at(transfer->source, offset),
                    region_at(transfer->destination, offset),
                    bytes,
                    chunk_bytes,
                    count,
                    depth};
}

static Chunk chunk_at(const Hand *hand, const Chunks *chunks, uint64_t index) {
    const uint64_t offset = (index * hand->ranks + hand->rank) * chunks->chunk_bytes;
    const uint32_t place = hand->rank * chunks->depth + (uint32_t)(index % chunks->depth);
    return (Chunk){region_at(chunks->source, offset), region_at(chunks->destination, offset),
                   MIN(chunks->chunk_bytes, chunks->bytes - offset), place * chunks->chunk_bytes, place};
}

/* A chunk's way has up to three legs: down from a GPU into the relay, across by the CPU, and up to a GPU. */
static bool start_down(Driver *driver, Hand *hand, Chunk chunk) {
    return hand->down == NULL ||
           submit(driver, hand, chunk.source.buffer->place.device, hand->down_lane + chunk.lane,
                  (Region){hand->down, chunk.relay_offset}, chunk.source, chunk.bytes);
}

static bool pass_across(Driver *driver, Hand *hand, Chunk chunk) {
    if (hand->down != NULL &&
        !wait_for(driver, hand, chunk.source.buffer->place.device, hand->down_lane + chunk.lane)) {
        return false;
    }
    const Region from = hand->down != NULL ? (Region){hand->down, chunk.relay_offset} : chunk.source;
    const Region to = hand->up != NULL ? (Region){hand->up, chunk.relay_offset} : chunk.destination;
    /* Two views of one memory have the same address, or none. */
    if (from.buffer->pieces[0] != to.buffer->pieces[0]) {
        host_copy(to, from, chunk.bytes);
    }
    return hand->up == NULL || submit(driver, hand, chunk.destination.buffer->place.device,
                                      hand->up_lane + chunk.lane, chunk.destination, to, chunk.bytes);
}

static bool finish_up(Driver *driver, Hand *hand, Chunk chunk) {
    return hand->up == NULL ||
           wait_for(driver, hand, chunk.destination.buffer->place.device, hand->up_lane + chunk.lane);
}

static bool copy_in_chunks(Driver *driver, Hand *hand, uint32_t copy) {
    const Chunks chunks = cut(hand, copy, hand->pipelined ? PIPELINE_DEPTH : RELAY_DEPTH);
    const uint64_t lag =
        hand->down != NULL; /* the next chunk is on its way down before this one is waited for */
    bool ok = true;
    for (uint64_t step = 0; ok && step < chunks.count + chunks.depth; step++) {
        ok = (step < chunks.depth || finish_up(driver, hand, chunk_at(hand, &chunks, step - chunks.depth))) &&
             (step >= chunks.count || start_down(driver, hand, chunk_at(hand, &chunks, step))) &&
             (step < lag || step - lag >= chunks.count ||
              pass_across(driver, hand, chunk_at(hand, &chunks, step - lag)));
    }
    return ok;
}

static bool copy_whole(Driver *driver, Hand *hand, uint32_t copy) {
    const Transfer *const transfer = hand->transfer;
    const uint64_t offset = layout_offset(transfer->layout, copy);
    Transfer one = *transfer;
    one.source = region_at(transfer->source, offset);
    one.destination = region_at(transfer->destination, offset);
    return submit_in_turn(driver, hand, &one, hand->down_lane) &&
           wait_for(driver, hand, transfer->device, hand->down_lane);
}

static void work(void *context, uint32_t member) {
    const Crew *const crew = context;
    Driver *const driver = crew->driver;
    Hand *const hand = &crew->hands[member];
    if (hand->node != NO_NODE) {
        topology_run_near(&driver->host->topology, hand->node);
    }
    const bool chunked = hand->down != NULL || hand->up != NULL;
    thread_pool_barrier(driver->host->pool);
    hand->start = os_now();
    for (uint32_t copy = 0; copy < hand->transfer->copies; copy++) {
        if (!(chunked ? copy_in_chunks(driver, hand, copy) : copy_whole(driver, hand, copy))) {
            break;
        }
        const int32_t mark = transfer_mark_after(hand->transfer, copy);
        if (mark >= 0) {
            hand->marks[mark] = os_now();
        }
    }
    if (hand->node != NO_NODE) {
        topology_run_near(&driver->host->topology, NO_NODE);
    }
}

static bool take_lanes(uint32_t *used, int32_t device, uint32_t count, uint32_t *first, Error *error) {
    *first = used[device];
    used[device] += count;
    return used[device] <= LANE_MAX || FAIL(error, CAUSE_UNSUPPORTED, "too many copies at once for one GPU");
}

/* Gives a flow its relay and its lanes. */
static bool equip(Relays *relays, Driver *driver, uint32_t flow, uint32_t *lanes_used, Hand *hand,
                  Error *error) {
    const Transfer *const transfer = hand->transfer;
    if (!hand->pipelined && transfer->drive != SUBMIT_STAGED) {
        return take_lanes(lanes_used, transfer->device, 1, &hand->down_lane, error);
    }
    if (!hand->pipelined && transfer->device != transfer->source.buffer->place.device) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "both GPUs work on this staged copy, so it counts as --initiator source");
    }
    const uint32_t lanes = hand->pipelined ? PIPELINE_DEPTH * hand->ranks : RELAY_DEPTH;
    const Place ends[] = {transfer->source.buffer->place, transfer->destination.buffer->place};
    Buffer **const views[] = {&hand->down, &hand->up};
    uint32_t *const first_lanes[] = {&hand->down_lane, &hand->up_lane};
    const RelayKey key = {flow, hand->node, lanes * CHUNK_MAX_BYTES};
    Buffer *shared[2];
    const bool is_shared =
        !hand->pipelined &&
        relay_between(relays, driver, key, (int32_t[]){ends[0].device, ends[1].device}, shared);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i].on_host) {
            continue;
        }
        *views[i] = is_shared ? shared[i] : relay_for(relays, driver, key, ends[i].device, error);
        if (*views[i] == NULL || !take_lanes(lanes_used, ends[i].device, lanes, first_lanes[i], error)) {
            return false;
        }
    }
    return true;
}

static bool gather(const Hand *hands, uint32_t count, Error *error) {
    double start = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        start = MIN(start, hands[i].start);
    }
    for (uint32_t i = 0; i < count; i++) {
        const Hand *const hand = &hands[i];
        if (hand->error.cause != CAUSE_NONE) {
            *error = hand->error;
            return false;
        }
        for (uint32_t mark = 0; mark < hand->transfer->marks; mark++) {
            hand->timing->marks[mark] = MAX(hand->timing->marks[mark], hand->marks[mark] - start);
        }
        if (hand->rank == 0) {
            hand->timing->details = hand->details;
            hand->timing->details.host_clock = true;
            hand->timing->details.threads = hand->pipelined ? hand->ranks : 0;
            hand->timing->queueing_seconds = NAN;
        }
    }
    return true;
}

static uint32_t threads_per_flow(const HostContext *host, const TransferParams *order) {
    if (order->mode.memory != MEMORY_PIPELINED) {
        return 1;
    }
    /* Waiting threads spin, so a few cores are left for the driver and the system. */
    const uint32_t cores = host->topology.shape.cores;
    const uint64_t useful = divide_up(order->layout.bytes, CHUNK_MIN_BYTES * PIPELINE_DEPTH);
    const uint64_t affordable = MIN((cores - cores / 8) / order->flow_count, PIPELINE_THREADS_MAX);
    return (uint32_t)CLAMP(affordable, 1, useful);
}

bool drive_from_host(Relays *relays, Driver *driver, const TransferParams *order, const Transfer *transfers,
                     Timing *timings, Error *error) {
    const uint32_t ranks = threads_per_flow(driver->host, order);
    const uint32_t count = order->flow_count * ranks;
    if (thread_pool_grow(driver->host->pool, count) < count) {
        return FAIL(error, CAUSE_NO_ROOM, "the system refused %u threads", count);
    }
    Crew crew = {driver, allocate(count, sizeof *crew.hands)};
    uint32_t lanes_used[DEVICE_MAX] = {0};
    bool ok = true;
    for (uint32_t flow = 0; ok && flow < order->flow_count; flow++) {
        Hand hand = {.transfer = &transfers[flow],
                     .timing = &timings[flow],
                     .node = order->flows[flow].flow.numa_node,
                     .pipelined = order->mode.memory == MEMORY_PIPELINED,
                     .ranks = ranks,
                     .details = transfer_details_blank()};
        ok = equip(relays, driver, flow, lanes_used, &hand, error);
        for (; hand.rank < ranks; hand.rank++) {
            crew.hands[flow * ranks + hand.rank] = hand;
        }
    }
    if (ok) {
        thread_pool_run(driver->host->pool, count, work, &crew);
        ok = gather(crew.hands, count, error);
    }
    free(crew.hands);
    return ok;
}
