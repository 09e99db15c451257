#include "bench/transfer/transfer.h"

#include "bench/common/verify.h"
#include "bench/transfer/arena.h"
#include "bench/transfer/balance.h"
#include "bench/transfer/host_timed.h"
#include "bench/transfer/interval.h"
#include "os/system.h"

#include <stdlib.h>
#include <string.h>

#define CACHE_KEY "transfer"
/* Writing this much takes the driver out of the core's caches, and lasts until the GPU is idle. */
#define COOL_DOWN_BYTES (16 * MIB)

typedef struct {
    Driver *driver;
    Arenas arenas;
    StagingAreas staging;
    Balance lone[DEVICE_MAX], duplex[DEVICE_MAX], together; /* for one flow, for two, and for more */
    uint8_t *scratch;                                       /* for cool_down */
    uint32_t seed;
    uint32_t count; /* of the current sample's flows */
    Transfer transfers[FLOW_MAX];
    Timing timings[FLOW_MAX];
} TransferContext;

static void release_context(Driver *driver, void *cached) {
    TransferContext *const context = cached;
    staging_free(&context->staging, driver);
    arenas_free(&context->arenas, driver);
    free(context->scratch);
    free(context);
}

static TransferContext *context_of(WorkerContext *worker) {
    TransferContext *context = worker_cache_find(worker, CACHE_KEY);
    if (context == NULL) {
        context = allocate(1, sizeof *context);
        context->driver = worker->driver;
        /* GPU memory may still hold an earlier run's pattern. */
        context->seed = (uint32_t)(uint64_t)(os_now() * GIGA);
        worker_cache_keep(worker, CACHE_KEY, context, release_context);
    }
    return context;
}

static bool open_gpus(WorkerContext *worker, const TransferParams *params, Error *error) {
    FOR_EACH(flow, params->flows, params->flow_count) {
        if (!worker_open_gpu(worker, flow->initiator, error) || !worker_open_gpu(worker, flow->from, error) ||
            !worker_open_gpu(worker, flow->to, error)) {
            return false;
        }
    }
    return true;
}

static Action action_of(const TransferMode *mode) {
    static const Action by_operation[OPERATION_COUNT] = {ACTION_COPY, ACTION_READ, ACTION_WRITE};
    return mode->metric == METRIC_CHASE_TIME ? ACTION_CHASE : by_operation[mode->operation];
}

static Place place_of(const TransferParams *params, const FlowParams *flow, Ordinal end) {
    if (end != NO_ORDINAL) {
        return place_on_gpu(end);
    }
    const Memory memory = params->mode.memory == MEMORY_PIPELINED ? MEMORY_PAGEABLE : params->mode.memory;
    return (Place){flow->initiator, true, memory, .node = flow->numa_node};
}

static bool describe_transfers(TransferContext *context, const TransferParams *params, Error *error) {
    BufferRequest requests[2 * FLOW_MAX];
    size_t request_count = 0;
    const Action action = action_of(&params->mode);
    for (uint32_t i = 0; i < context->count; i++) {
        const FlowParams *const flow = &params->flows[i];
        Transfer *const transfer = &context->transfers[i];
        context->seed = pattern_mix(context->seed) * PATTERN_STEP + 1;
        *transfer = (Transfer){
            .device = flow->initiator,
            .action = action,
            .method = params->mode.method,
            .route = flow->route,
            .layout = {params->layout.bytes, MIN(params->layout.slots, flow->copies)},
            .copies = flow->copies,
            .marks = interval_marks(context->count, flow->copies),
            .seed = context->seed,
            .starts_cold = params->starts_cold,
            .all_cores = params->mode.traffic == TRAFFIC_ALL,
        };
        for (uint32_t k = 0; k < context->count; k++) {
            transfer->concurrent += params->flows[k].initiator == flow->initiator;
        }
        if (action != ACTION_WRITE) {
            requests[request_count++] =
                (BufferRequest){place_of(params, flow, flow->from), false, &transfer->source};
        }
        if (action == ACTION_COPY || action == ACTION_WRITE) {
            requests[request_count++] =
                (BufferRequest){place_of(params, flow, flow->to), true, &transfer->destination};
        }
        context->timings[i] = (Timing){.details = transfer_details_blank()};
    }
    return arenas_assign(&context->arenas, context->driver, requests, request_count,
                         layout_span(params->layout), params->frugal, error);
}

/* Every part of an aliased copy lands on one piece, so that piece is what is poisoned and checked. */
static Transfer as_landed(const TransferParams *params, Transfer transfer) {
    if (params->mode.memory == MEMORY_ALIASED) {
        transfer.layout = (Layout){MIN(transfer.layout.bytes, ALIASED_PIECE_BYTES), 1};
    }
    return transfer;
}

static bool write_patterns(TransferContext *context, const TransferParams *params, Error *error) {
    Driver *const driver = context->driver;
    BackendFill *const fill =
        params->mode.memory == MEMORY_ALIASED ? driver->backend->fill_for_alias : write_pattern;
    for (uint32_t i = 0; i < context->count; i++) {
        const Transfer *const transfer = &context->transfers[i];
        /* Even unverified, the source is never zeros, which some memory moves faster than data. */
        if ((transfer->source.buffer != NULL && !fill(driver, transfer->source, layout_span(transfer->layout),
                                                      (Pattern){.seed = transfer->seed}, error)) ||
            (transfer->destination.buffer != NULL && params->verify &&
             !write_pattern(driver, transfer->destination, layout_span(as_landed(params, *transfer).layout),
                            (Pattern){transfer->seed, PATTERN_POISON, 0}, error))) {
            return false;
        }
    }
    return true;
}

/* As bandwidthTest does before each size. A sleep in its place would also slow the core that queues copies.
 */
static void cool_down(TransferContext *context) {
    if (context->scratch == NULL) {
        context->scratch = allocate(1, COOL_DOWN_BYTES);
    }
    memset(context->scratch, (uint8_t)context->seed, COOL_DOWN_BYTES);
}

static bool run_copies(TransferContext *context, const TransferParams *params, Error *error) {
    bool by_host = params->mode.memory == MEMORY_PIPELINED;
    for (uint32_t i = 0; i < context->count; i++) {
        by_host = by_host || context->transfers[i].submit_mode != SUBMIT_QUEUED;
    }
    if (by_host) {
        return time_on_host(&context->staging, context->driver, params, context->transfers, context->timings,
                            error);
    }
    if (params->starts_cold) {
        cool_down(context);
    }
    /* A rehearsal is never gated, so it serves whenever queueing is meant to count. */
    const double start = os_now();
    const bool ok = context->driver->backend->time(context->driver, context->transfers, context->count,
                                                   params->rehearsal || params->timing_mode != TIMING_GATED,
                                                   context->timings, error);
    if (params->timing_mode == TIMING_HOST && context->count == 1) {
        context->timings[0].marks[0] = os_now() - start;
        context->timings[0].details.host_clock = true;
    }
    return ok;
}

static bool read_timings(const TransferContext *context, const TransferParams *params, TransferSample *sample,
                         Error *error) {
    double rates[FLOW_MAX];
    if (!interval_rates(context->transfers, context->timings, context->count, rates, &sample->total,
                        &sample->seconds)) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the clock is too coarse for so small a transfer");
    }
    for (uint32_t i = 0; i < context->count; i++) {
        const Transfer *const transfer = &context->transfers[i];
        FlowSample *const flow = APPEND(sample->flows, sample->flow_count);
        *flow = (FlowSample){
            .rate = rates[i],
            .seconds_per_copy = (double)params->layout.bytes / GIGA / rates[i],
            .queueing_seconds_per_copy = context->timings[i].queueing_seconds / transfer->copies,
            .route = transfer->route,
            .details = context->timings[i].details,
            .corruption = no_text,
        };
        if (transfer_touches_host(transfer)) {
            const Region region =
                region_is_on_host(transfer->source) ? transfer->source : transfer->destination;
            flow->details.landed_node = region.buffer->landed_node;
        }
    }
    return true;
}

/* The backend never sees the pageable end of a pipelined copy, so it has nothing to prepare or refuse. */
static bool prepare(TransferContext *context, const TransferParams *params, Error *error) {
    return params->mode.memory == MEMORY_PIPELINED ||
           context->driver->backend->prepare(context->driver, context->transfers, context->count, error);
}

bool transfer_take_sample(WorkerContext *worker, const TransferParams *params, TransferSample *sample,
                          Error *error) {
    TransferContext *const context = context_of(worker);
    context->count = (uint32_t)params->flow_count;
    if (params->mode.memory == MEMORY_ALIASED && worker->driver->backend->fill_for_alias == NULL) {
        return FAIL(error, CAUSE_UNSUPPORTED, "%s has no aliased memory", api_titles[params->mode.api]);
    }
    if (!open_gpus(worker, params, error)) {
        return false;
    }
    worker_begin_step(worker, STEP_ALLOCATING);
    if (!describe_transfers(context, params, error)) {
        return false;
    }
    worker_begin_step(worker, STEP_ROUTING);
    if (!prepare(context, params, error)) {
        return false;
    }
    worker_begin_step(worker, STEP_FILLING);
    if (!write_patterns(context, params, error)) {
        return false;
    }
    worker_begin_step(worker, STEP_MOVING);
    Balance *const of_gpus = context->count == 1 ? context->lone : context->duplex;
    Balance *const balance =
        context->count > 2 ? &context->together : &of_gpus[MAX(params->flows[0].initiator, 0)];
    sample->is_trial = !params->rehearsal && balance_apply(balance, context->transfers, context->count);
    if (!run_copies(context, params, error) || !read_timings(context, params, sample, error)) {
        return false;
    }
    if (sample->is_trial) {
        balance_record(balance, sample->seconds);
    }
    worker_begin_step(worker, STEP_CHECKING);
    for (uint32_t i = 0; params->verify && i < context->count; i++) {
        const Transfer landed = as_landed(params, context->transfers[i]);
        if (!verify_transfer(context->driver, &landed, &context->timings[i].verify_result,
                             &sample->flows[i].corruption, error)) {
            return false;
        }
    }
    return true;
}
