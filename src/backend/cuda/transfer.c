/* Running and timing transfers through CUDA, and writing and checking the pattern in GPU memory. */
#include "backend/cuda/cuda.h"
#include "os/system.h"

/* A stream blocks its caller at about a thousand pending operations, and a closed gate lets none end. */
#define GATED_COPIES_MAX 512

static bool clear_result(const Cuda *cuda, const CudaLane *lane, Error *error) {
    return CU(cuMemsetD8Async, lane->result, 0, sizeof(VerifyResult), lane->stream);
}

static bool read_result(const Cuda *cuda, const CudaLane *lane, VerifyResult *result, Error *error) {
    *result = (VerifyResult){0};
    return CU(cuStreamSynchronize, lane->stream) && CU(cuMemcpyDtoH_v2, result, lane->result, sizeof *result);
}

bool cuda_fill(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const Ordinal device = region.buffer->place.device;
    if (cuda_enter(cuda, device, 0, error) == NULL) {
        return false;
    }
    if (cuda->gpus[device].no_kernels.cause != CAUSE_NONE) {
        return bounce_fill(driver, region, bytes, pattern, error);
    }
    const Transfer write = transfer_for_pattern(ACTION_WRITE, region, (Layout){bytes, 1});
    return cuda_enqueue(cuda, &write, 0, 0, pattern, error) && cuda_wait(driver, device, 0, error);
}

bool cuda_fill_for_alias(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const Ordinal device = region.buffer->place.device;
    bool ok = cuda_enter(cuda, device, 0, error) != NULL;
    for (uint64_t offset = 0; ok && offset < bytes; offset += ALIASED_PIECE_BYTES) {
        const Layout piece = {MIN(bytes - offset, ALIASED_PIECE_BYTES), 1};
        const Transfer write = transfer_for_pattern(ACTION_WRITE, region_at(region, offset), piece);
        ok = cuda->gpus[device].no_kernels.cause != CAUSE_NONE
                 ? bounce_fill(driver, write.destination, piece.bytes, pattern, error)
                 : cuda_enqueue(cuda, &write, 0, 0, pattern, error);
    }
    return ok && cuda_wait(driver, device, 0, error);
}

bool cuda_check(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *result,
                Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const Ordinal device = region.buffer->place.device;
    if (cuda_enter(cuda, device, 0, error) == NULL) {
        return false;
    }
    if (cuda->gpus[device].no_kernels.cause != CAUSE_NONE) {
        return bounce_check(driver, region, layout, pattern, result, error);
    }
    const Transfer read = transfer_for_pattern(ACTION_READ, region, layout);
    bool ok = clear_result(cuda, cuda->gpus[device].lanes, error);
    for (uint32_t slot = 0; ok && slot < layout.slots; slot++) {
        ok = cuda_enqueue(cuda, &read, 0, layout_offset(layout, slot), pattern, error);
    }
    return ok && read_result(cuda, cuda->gpus[device].lanes, result, error);
}

static bool set_peer_access(Cuda *cuda, Ordinal device, Ordinal peer, bool wanted, Error *error) {
    CudaGpu *const gpu = &cuda->gpus[device];
    if (gpu->peer_enabled[peer] == wanted) {
        return true;
    }
    CUcontext other = cuda->gpus[peer].context;
    int can = 0;
    if (!CU(cuDeviceCanAccessPeer, &can, gpu->handle, cuda->gpus[peer].handle)) {
        return false;
    }
    if (can == 0) {
        return true; /* the way back, of a pair that has access one way only */
    }
    if (!CU(cuCtxSetCurrent, gpu->context) ||
        !(wanted ? CU(cuCtxEnablePeerAccess, other, 0) : CU(cuCtxDisablePeerAccess, other))) {
        return false;
    }
    gpu->peer_enabled[peer] = wanted;
    return true;
}

/* Sets peer access both ways, since the driver takes the direct route if either end has access. */
static bool set_routes(Cuda *cuda, const Transfer *transfers, uint32_t count, Error *error) {
    for (uint32_t i = 0; i < count; i++) {
        const Ordinal peer = transfer_peer(&transfers[i]);
        const bool direct = transfers[i].route == ROUTE_DIRECT;
        if (peer != NO_ORDINAL && !(set_peer_access(cuda, transfers[i].device, peer, direct, error) &&
                                    set_peer_access(cuda, peer, transfers[i].device, direct, error))) {
            return false;
        }
    }
    return true;
}

/* Without a switch a GPU has at most eight peers at a time, so this drops all access and starts anew. */
static bool make_room_for_routes(Cuda *cuda, const Transfer *transfers, uint32_t count, Error *error) {
    bool ok = true;
    for (Ordinal device = 0; device < cuda->gpu_count; device++) {
        for (Ordinal peer = 0; ok && peer < cuda->gpu_count; peer++) {
            ok = set_peer_access(cuda, device, peer, false, error);
        }
    }
    ok = ok && set_routes(cuda, transfers, count, error);
    if (!ok && error->code == CUDA_ERROR_TOO_MANY_PEERS) {
        error->cause = CAUSE_UNSUPPORTED;
    }
    return ok;
}

static bool choose_submit_mode(Cuda *cuda, Transfer *transfer, Error *error) {
    const bool pageable = transfer_touches_pageable(transfer);
    const bool staged = transfer->route == ROUTE_STAGED;
    if (transfer->method == METHOD_ENGINE) {
        /* The driver does these on the calling thread. */
        const bool by_cpu =
            pageable || (region_is_on_host(transfer->source) && region_is_on_host(transfer->destination));
        transfer->submit_mode = by_cpu ? SUBMIT_BLOCKING : SUBMIT_QUEUED;
        return true;
    }
    transfer->submit_mode = staged ? SUBMIT_STAGED : SUBMIT_QUEUED;
    const Ordinal workers[] = {transfer->device, staged ? transfer_peer(transfer) : transfer->device};
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        if (cuda->gpus[workers[i]].no_kernels.cause != CAUSE_NONE) {
            *error = cuda->gpus[workers[i]].no_kernels;
            return false;
        }
        if (transfer->method == METHOD_TMA && !cuda_load_tma(cuda, workers[i], error)) {
            return false;
        }
    }
    if (cuda->driver.confidential && (staged || transfer_touches_host(transfer))) {
        return FAIL(error, CAUSE_UNSUPPORTED, "under confidential computing no kernel may touch host memory");
    }
    return !pageable || FAIL(error, CAUSE_UNSUPPORTED, "a kernel cannot reach pageable memory");
}

bool cuda_prepare(Driver *driver, Transfer *transfers, uint32_t count, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    for (uint32_t i = 0; i < count; i++) {
        if (!choose_submit_mode(cuda, &transfers[i], error)) {
            return false;
        }
    }
    if (!cuda_make_gate(cuda, transfers[0].device, error)) {
        return false;
    }
    return set_routes(cuda, transfers, count, error) ||
           (error->code == CUDA_ERROR_TOO_MANY_PEERS && make_room_for_routes(cuda, transfers, count, error));
}

/* A small untimed copy, past the buffers' ends, wakes the engine and the link. */
static bool enqueue_lead_in(Cuda *cuda, const Transfer *transfer, Error *error) {
    if (transfer->action != ACTION_COPY || transfer->starts_cold) {
        return true;
    }
    Transfer lead_in = *transfer;
    lead_in.source.offset = transfer->source.buffer->bytes;
    lead_in.destination.offset = transfer->destination.buffer->bytes;
    lead_in.layout.bytes = LEAD_IN_BYTES;
    return cuda_enqueue(cuda, &lead_in, 0, 0, (Pattern){0}, error);
}

/* A device's first lane waits at the gate and records the start event. Its other lanes wait for that event.
 */
static bool enqueue_start(Cuda *cuda, const Transfer *transfer, uint32_t lane, bool gated, Error *error) {
    const Ordinal device = transfer->device;
    const CudaLane *const own = cuda_enter(cuda, device, lane, error);
    if (own == NULL || (transfer_verifies_itself(transfer) && !clear_result(cuda, own, error))) {
        return false;
    }
    if (lane > 0) {
        return CU(cuStreamWaitEvent, own->stream, cuda->gpus[device].lanes[0].start, 0);
    }
    /* Broken peer access can take a machine down, so it gets a small copy before it gets a large one. */
    const bool tries_first = !gated && transfer->route == ROUTE_DIRECT &&
                             transfer_peer(transfer) != NO_ORDINAL && transfer->marks == 1;
    return (!gated || cuda_enqueue_gate(cuda, device, error)) && enqueue_lead_in(cuda, transfer, error) &&
           (!tries_first || cuda_wait(&cuda->driver, device, 0, error)) &&
           CU(cuEventRecord, own->start, own->stream);
}

/* Queues the copies up to one mark, and the mark. */
static bool enqueue_until_mark(Cuda *cuda, const Transfer *transfer, uint32_t lane, uint32_t mark,
                               Timing *timing, Error *error) {
    const CudaLane *const own = cuda_enter(cuda, transfer->device, lane, error);
    const uint32_t between = transfer->copies / transfer->marks;
    bool ok = own != NULL;
    const double start = os_now();
    for (uint32_t copy = mark * between; ok && copy < (mark + 1) * between; copy++) {
        ok = cuda_enqueue(cuda, transfer, lane, layout_offset(transfer->layout, copy),
                          (Pattern){.seed = transfer->seed}, error);
    }
    timing->queueing_seconds = (mark == 0 ? 0 : timing->queueing_seconds) + os_now() - start;
    return ok && CU(cuEventRecord, own->marks[mark], own->stream);
}

static bool collect(Cuda *cuda, const Transfer *transfer, uint32_t lane, Timing *timing, Error *error) {
    const CudaLane *const lanes = cuda->gpus[transfer->device].lanes;
    bool ok = cuda_wait(&cuda->driver, transfer->device, lane, error);
    for (uint32_t mark = 0; ok && mark < transfer->marks; mark++) {
        float milliseconds = 0;
        ok = CU(cuEventElapsedTime, &milliseconds, lanes[0].start, lanes[lane].marks[mark]);
        timing->marks[mark] = milliseconds / 1e3;
    }
    return ok && (!transfer_verifies_itself(transfer) ||
                  read_result(cuda, &lanes[lane], &timing->verify_result, error));
}

static bool run(Cuda *cuda, const Transfer *transfers, uint32_t count, bool gated, Timing *timings,
                Error *error) {
    if (gated) {
        cuda_set_gate(cuda, false);
    }
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        ok = enqueue_start(cuda, &transfers[i], transfer_lane(transfers, i), gated, error);
    }
    for (uint32_t mark = 0; mark < MARK_MAX; mark++) {
        for (uint32_t i = 0; ok && i < count; i++) {
            ok = mark >= transfers[i].marks ||
                 enqueue_until_mark(cuda, &transfers[i], transfer_lane(transfers, i), mark, &timings[i],
                                    error);
        }
    }
    if (gated) {
        cuda_set_gate(cuda, true);
    }
    for (uint32_t i = 0; ok && i < count; i++) {
        ok = collect(cuda, &transfers[i], transfer_lane(transfers, i), &timings[i], error);
    }
    return ok;
}

static bool can_gate(const Cuda *cuda, const Transfer *transfers, uint32_t count) {
    bool can = true;
    for (uint32_t i = 0; i < count; i++) {
        const Transfer *const transfer = &transfers[i];
        /* The driver cuts a large staged copy into more pieces than a stream holds. */
        const bool many_pieces = transfer->route == ROUTE_STAGED && transfer->layout.bytes > LEAD_IN_BYTES;
        can = can && cuda_has_gate(cuda, transfer->device) && !many_pieces &&
              (uint64_t)transfer->copies * transfer->concurrent <= GATED_COPIES_MAX;
    }
    return can;
}

bool cuda_time(Driver *driver, const Transfer *transfers, uint32_t count, bool warm_up, Timing *timings,
               Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    cuda->gate_expiries = warm_up ? 0 : cuda->gate_expiries;
    /* A warm-up is not gated: the driver loads its own kernels on first use, and waits for the GPU then. */
    while (!warm_up && can_gate(cuda, transfers, count)) {
        if (!run(cuda, transfers, count, true, timings, error)) {
            return false;
        }
        if (cuda_gate_held(cuda)) {
            return true;
        }
    }
    return run(cuda, transfers, count, false, timings, error);
}

bool cuda_submit(Driver *driver, const Transfer *transfer, uint32_t lane, TransferDetails *details,
                 Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    (void)details;
    return cuda_enter(cuda, transfer->device, lane, error) != NULL &&
           cuda_enqueue(cuda, transfer, lane, 0, (Pattern){0}, error);
}

bool cuda_wait(Driver *driver, Ordinal device, uint32_t lane, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const CudaGpu *const gpu = &cuda->gpus[device];
    return CU(cuCtxSetCurrent, gpu->context) && CU(cuStreamSynchronize, gpu->lanes[lane].stream);
}
