/* One step of the burn, in the worker. */
#include "bench/burn/link_load.h"
#include "bench/burn/memory_load.h"
#include "os/system.h"

#include <stdlib.h>

/* Two on the host's link, which drift apart and so load it both ways; and one to a peer. */
enum { HOST_LINKS = 2, PEER_LINK = HOST_LINKS, LINK_COUNT };

/* Large enough to fill a link, and small enough to check in a few milliseconds. */
#define HOST_BUFFER_BYTES (32 * MIB)
#define PEER_BUFFER_BYTES (128 * MIB)
/* On a GPU with little memory, each buffer gets at most this part of it. */
#define BUFFER_DIVISOR 128
/* Of a step, so that its copies have ended when its batch does. */
#define LINK_SHARE 0.6
/* Ten steps. */
#define PAUSE_SECONDS 2.0

typedef struct {
    MemoryLoad load;
    LinkLoad links[LINK_COUNT];
    Buffer *landing;     /* for the copies of whichever GPU has this one as its peer */
    uint64_t link_bytes; /* that copies move to or from its memory beside the batch under way */
    uint32_t kind;
    bool is_started;
} BurningGpu;

typedef struct {
    BurningGpu *gpus[DEVICE_MAX]; /* by ordinal */
    double replied;               /* when the last step ended; 0 before the first */
} Burn;

static void release_burn(Driver *driver, void *cached) {
    Burn *const burn = cached;
    FOR_EACH(slot, burn->gpus, DEVICE_MAX) {
        BurningGpu *const gpu = *slot;
        if (gpu == NULL) {
            continue;
        }
        if (gpu->load.count > 0) {
            driver->backend->wait(driver, gpu->load.device, PASS_LANE, &(Error){0});
        }
        memory_release(&(WorkerContext){.driver = driver}, &gpu->load.memory);
        for (size_t i = 0; i < LINK_COUNT; i++) {
            driver->backend->release(driver, gpu->links[i].near);
            driver->backend->release(driver, i < HOST_LINKS ? gpu->links[i].far : NULL);
        }
        driver->backend->release(driver, gpu->landing);
        free(gpu);
    }
    free(burn);
}

static bool allocate_links(Driver *driver, const BurnTarget *target, BurningGpu *gpu, bool has_peers,
                           Error *error) {
    const Backend *const backend = driver->backend;
    uint64_t free_bytes = 0;
    bool ok = backend->free_bytes(driver, target->ordinal, &free_bytes, error);
    const uint64_t most = round_up(free_bytes / BUFFER_DIVISOR + 1, SLOT_ALIGNMENT);
    for (uint32_t i = 0; ok && i < LINK_COUNT; i++) {
        LinkLoad *const link = &gpu->links[i];
        const uint64_t bytes = MIN(most, i < HOST_LINKS ? HOST_BUFFER_BYTES : PEER_BUFFER_BYTES);
        Buffer **const other = i < HOST_LINKS ? &link->far : &gpu->landing;
        *link = (LinkLoad){.lane = 1 + i, .seed = (uint32_t)target->ordinal * LINK_COUNT + i};
        if (i < HOST_LINKS ? target->host_rate > 0 : has_peers) {
            link->near = backend->allocate(driver, place_on_gpu(target->ordinal), bytes, error);
            *other = link->near == NULL
                         ? NULL
                         : backend->allocate(
                               driver, (i < HOST_LINKS ? place_pinned_for : place_on_gpu)(target->ordinal),
                               bytes, error);
            ok = *other != NULL;
        }
    }
    return ok;
}

static BurnOutcome *add_outcome(BurnReply *reply, Ordinal device) {
    BurnOutcome *const outcome = APPEND_RECORD(reply->outcomes, reply->count, burn_outcome_fields);
    outcome->ordinal = device;
    return outcome;
}

static bool start_gpu(WorkerContext *worker, Burn *burn, const BurnStep *step, const BurnTarget *target,
                      BurnReply *reply, Error *error) {
    Driver *const driver = worker->driver;
    if (!worker_open_gpu(worker, target->ordinal, error)) {
        return false;
    }
    worker_begin_gpu_step(worker, STEP_ALLOCATING, target->ordinal);
    BurningGpu *const gpu = burn->gpus[target->ordinal] = allocate(1, sizeof *gpu);
    gpu->kind = target->kind;
    if (!driver->backend->begin_passes(driver, target->ordinal, NULL, 0, true, error) ||
        !allocate_links(driver, target, gpu, step->count > 1, error) ||
        !memory_load_start(worker, target, &gpu->load, add_outcome(reply, target->ordinal), error)) {
        return false;
    }
    FOR_EACH(other, burn->gpus, DEVICE_MAX) {
        if (*other != NULL && (*other)->is_started && (*other)->kind == gpu->kind) {
            gpu->load.rounds = (*other)->load.rounds;
        }
    }
    gpu->is_started = true;
    return true;
}

static bool begin_batch(WorkerContext *worker, BurningGpu *gpu, const BurnStep *step, Error *error) {
    worker_begin_gpu_step(worker, STEP_MEASURING, gpu->load.device);
    return memory_load_begin(worker->driver, &gpu->load, step->phase, step->busy_seconds, error);
}

static bool end_batch(WorkerContext *worker, BurningGpu *gpu, BurnReply *reply, Error *error) {
    worker_begin_gpu_step(worker, STEP_MEASURING, gpu->load.device);
    const uint64_t link_bytes = gpu->link_bytes;
    gpu->link_bytes = 0;
    return gpu->load.count == 0 || memory_load_end(worker->driver, &gpu->load, link_bytes,
                                                   add_outcome(reply, gpu->load.device), error);
}

static bool end_links(WorkerContext *worker, BurningGpu *gpu, BurnReply *reply, Error *error) {
    worker_begin_gpu_step(worker, STEP_MOVING, gpu->load.device);
    BurnOutcome *const outcome = add_outcome(reply, gpu->load.device);
    bool ok = true;
    for (size_t i = 0; ok && i < LINK_COUNT && outcome->link_corruption[0] == '\0'; i++) {
        LinkLoad *const link = &gpu->links[i];
        *(i < HOST_LINKS ? &outcome->host_bytes : &outcome->peer_bytes) += link_load_bytes(link);
        outcome->corrupt_peer = i == PEER_LINK && link->trips > 0 ? link->far->place.device : NO_ORDINAL;
        ok = link_load_end(worker->driver, link, &outcome->link_corruption, error);
    }
    return ok;
}

/* Where each copy must be waited for, the links take turns. */
static bool begin_links(WorkerContext *worker, const Burn *burn, const BurnStep *step,
                        const BurnTarget *target, Error *error) {
    BurningGpu *const gpu = burn->gpus[target->ordinal];
    BurningGpu *const peer = target->peer != NO_ORDINAL ? burn->gpus[target->peer] : NULL;
    const double turns = worker->driver->backend->lanes_queue ? 1 : (double)(step->count * LINK_COUNT);
    /* A batch may be shorter than was asked, if it has the most passes that it can. */
    const double seconds = LINK_SHARE * gpu->load.batch_seconds / turns;
    gpu->links[PEER_LINK].far = peer != NULL ? peer->landing : NULL;
    worker_begin_gpu_step(worker, STEP_MOVING, target->ordinal);
    bool ok = true;
    for (size_t i = 0; ok && i < LINK_COUNT; i++) {
        LinkLoad *const link = &gpu->links[i];
        if (link->near != NULL && link->far != NULL) {
            ok = link_load_begin(worker->driver, link, i < HOST_LINKS ? target->host_rate : target->peer_rate,
                                 seconds, error);
            gpu->link_bytes += link_load_bytes(link);
        }
    }
    if (peer != NULL) {
        peer->link_bytes += link_load_bytes(&gpu->links[PEER_LINK]);
    }
    return ok;
}

/* Ends the copies of every GPU, since one that has left the burn may still be writing to its peer. */
static bool end_all_links(WorkerContext *worker, const Burn *burn, BurnReply *reply, Error *error) {
    bool ok = true;
    FOR_EACH(gpu, burn->gpus, DEVICE_MAX) {
        ok = ok && (*gpu == NULL || !(*gpu)->is_started || end_links(worker, *gpu, reply, error));
    }
    return ok;
}

static bool end_batches(WorkerContext *worker, const Burn *burn, const BurnStep *step, BurnReply *reply,
                        Error *error) {
    bool ok = true;
    FOR_EACH(target, step->targets, step->count) {
        ok = ok && end_batch(worker, burn->gpus[target->ordinal], reply, error);
    }
    return ok && end_all_links(worker, burn, reply, error);
}

static bool run_step(WorkerContext *worker, const Burn *burn, const BurnStep *step, BurnReply *reply,
                     Error *error) {
    bool ok = true;
    if (step->idle_seconds > 0) {
        ok = end_batches(worker, burn, step, reply, error);
        os_sleep(step->idle_seconds);
    }
    FOR_EACH(target, step->targets, step->count) {
        BurningGpu *const gpu = burn->gpus[target->ordinal];
        ok = ok && end_batch(worker, gpu, reply, error) && begin_batch(worker, gpu, step, error);
    }
    ok = ok && end_all_links(worker, burn, reply, error);
    FOR_EACH(target, step->targets, step->idle_seconds > 0 ? 0 : step->count) {
        ok = ok && begin_links(worker, burn, step, target, error);
    }
    return ok && (!step->is_last || end_batches(worker, burn, step, reply, error));
}

bool burn_run_step(WorkerContext *worker, const void *step_record, void *reply_record, Error *error) {
    const BurnStep *const step = step_record;
    BurnReply *const reply = reply_record;
    Burn *burn = worker_cache_find(worker, "burn");
    if (burn == NULL) {
        burn = allocate(1, sizeof *burn);
        worker_cache_keep(worker, "burn", burn, release_burn);
    }
    FOR_EACH(target, step->targets, step->count) {
        if (burn->gpus[target->ordinal] == NULL && !start_gpu(worker, burn, step, target, reply, error)) {
            return false;
        }
    }
    const double began = burn->replied > 0 ? burn->replied : os_now();
    const bool ok = run_step(worker, burn, step, reply, error);
    burn->replied = os_now();
    /* A run that was suspended did not burn meanwhile. */
    reply->seconds = MIN(burn->replied - began, PAUSE_SECONDS + step->idle_seconds);
    return ok;
}
