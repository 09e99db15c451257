#include "bench/transfer/transfer.h"

#include "bench/transfer/arena.h"
#include "bench/transfer/balance.h"
#include "bench/transfer/host_timed.h"
#include "bench/transfer/interval.h"
#include "bench/transfer/verify.h"
#include "os/system.h"

#include <stdlib.h>

struct TransferContext {
    Driver *driver;
    StepListener announce;
    Arenas arenas;
    Relays relays;
    bool opened[DEVICE_MAX];
    Balance balances[DEVICE_MAX + 1]; /* for each GPU alone, and for all together */
    uint32_t seed;
    Transfer transfers[FLOW_MAX];
    Timing timings[FLOW_MAX];
};

TransferContext *transfer_context_create(Driver *driver, StepListener announce) {
    TransferContext *const mover = allocate(1, sizeof *mover);
    mover->driver = driver;
    mover->announce = announce;
    /* GPU memory may still hold an earlier run's pattern. */
    mover->seed = (uint32_t)(uint64_t)(os_now() * GIGA);
    return mover;
}

void transfer_context_destroy(TransferContext *mover) {
    relays_free(&mover->relays, mover->driver);
    arenas_free(&mover->arenas, mover->driver);
    free(mover);
}

static void begin(const TransferContext *mover, StepKind kind) {
    mover->announce((Step){kind, HOST});
}

static bool open_devices(TransferContext *mover, const TransferParams *order, Error *error) {
    for (uint32_t i = 0; i < order->flow_count; i++) {
        const End ends[] = {order->flows[i].flow.initiator, order->flows[i].flow.from,
                            order->flows[i].flow.to};
        for (size_t k = 0; k < COUNT_OF(ends); k++) {
            if (ends[k] == HOST || mover->opened[ends[k]]) {
                continue;
            }
            mover->announce((Step){STEP_OPENING, ends[k]});
            if (!mover->driver->backend->open(mover->driver, ends[k], error)) {
                return false;
            }
            mover->opened[ends[k]] = true;
        }
    }
    return true;
}

static Action action_of(const TransferMode *mode) {
    static const Action by_operation[OPERATION_COUNT] = {ACTION_COPY, ACTION_READ, ACTION_WRITE};
    return mode->figure == METRIC_CHASE_TIME ? ACTION_CHASE : by_operation[mode->operation];
}

static Place place_of(const TransferParams *order, const Flow *flow, End end) {
    if (end != HOST) {
        return place_on_gpu(end);
    }
    const Memory memory = order->mode.memory == MEMORY_PIPELINED ? MEMORY_PAGEABLE : order->mode.memory;
    return (Place){flow->initiator, true, memory, flow->numa_node};
}

static bool describe_transfers(TransferContext *mover, const TransferParams *order, Error *error) {
    Claim claims[2 * FLOW_MAX];
    size_t claim_count = 0;
    const Action action = action_of(&order->mode);
    for (uint32_t i = 0; i < order->flow_count; i++) {
        const Flow *const flow = &order->flows[i].flow;
        Transfer *const transfer = &mover->transfers[i];
        mover->seed = pattern_mix(mover->seed) * PATTERN_STEP + 1;
        *transfer = (Transfer){
            .device = flow->initiator,
            .action = action,
            .method = order->mode.method,
            .route = flow->route,
            .layout = {order->layout.bytes, MIN(order->layout.slots, order->flows[i].copies)},
            .copies = order->flows[i].copies,
            .marks = interval_marks(order->flow_count, order->flows[i].copies),
            .seed = mover->seed,
            .all_cores = order->mode.traffic == TRAFFIC_ALL,
        };
        for (uint32_t k = 0; k < order->flow_count; k++) {
            transfer->sharers += order->flows[k].flow.initiator == flow->initiator;
        }
        if (action != ACTION_WRITE) {
            claims[claim_count++] = (Claim){place_of(order, flow, flow->from), false, &transfer->source};
        }
        if (action == ACTION_COPY || action == ACTION_WRITE) {
            claims[claim_count++] = (Claim){place_of(order, flow, flow->to), true, &transfer->destination};
        }
        mover->timings[i] = (Timing){.details = transfer_details_blank()};
    }
    return arenas_assign(&mover->arenas, mover->driver, claims, claim_count, layout_span(order->layout),
                         order->frugal, error);
}

static bool write_patterns(TransferContext *mover, const TransferParams *order, Error *error) {
    for (uint32_t i = 0; i < order->flow_count; i++) {
        const Transfer *const transfer = &mover->transfers[i];
        const uint64_t span = layout_span(transfer->layout);
        /* Even unverified, the source is never zeros, which some memory moves faster than data. */
        if ((transfer->source.buffer != NULL && !write_pattern(mover->driver, transfer->source, span,
                                                               (Pattern){.seed = transfer->seed}, error)) ||
            (transfer->destination.buffer != NULL && order->verify &&
             !write_pattern(mover->driver, transfer->destination, span,
                            (Pattern){transfer->seed, PATTERN_POISON, 0}, error))) {
            return false;
        }
    }
    return true;
}

static bool move(TransferContext *mover, const TransferParams *order, Error *error) {
    bool by_host = order->mode.memory == MEMORY_PIPELINED;
    for (uint32_t i = 0; i < order->flow_count; i++) {
        by_host = by_host || mover->transfers[i].drive != SUBMIT_QUEUED;
    }
    if (by_host) {
        return drive_from_host(&mover->relays, mover->driver, order, mover->transfers, mover->timings, error);
    }
    /* A rehearsal is never gated, so it serves whenever queueing is meant to count. */
    const double start = os_now();
    const bool ok = mover->driver->backend->time(mover->driver, mover->transfers, order->flow_count,
                                                 order->rehearsal || order->timing_mode != TIMING_GATED,
                                                 mover->timings, error);
    if (order->timing_mode == TIMING_HOST && order->flow_count == 1) {
        mover->timings[0].marks[0] = os_now() - start;
        mover->timings[0].details.host_clock = true;
    }
    return ok;
}

static bool read_timings(const TransferContext *mover, const TransferParams *order, Sample *sample,
                         Error *error) {
    double rates[FLOW_MAX];
    if (!interval_rates(mover->transfers, mover->timings, order->flow_count, rates, &sample->total,
                        &sample->seconds)) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the clock is too coarse for so small a transfer");
    }
    for (uint32_t i = 0; i < order->flow_count; i++) {
        const Transfer *const transfer = &mover->transfers[i];
        FlowSample *const flow = &sample->flows[i];
        *flow = (FlowSample){
            .rate = rates[i],
            .seconds_per_copy = (double)order->layout.bytes / GIGA / rates[i],
            .queueing_seconds_per_copy = mover->timings[i].queueing_seconds / transfer->copies,
            .route = transfer->route,
            .details = mover->timings[i].details,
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
static bool prepare(TransferContext *mover, const TransferParams *order, Error *error) {
    return order->mode.memory == MEMORY_PIPELINED ||
           mover->driver->backend->prepare(mover->driver, mover->transfers, order->flow_count, error);
}

bool transfer_context_sample(TransferContext *mover, const TransferParams *order, Sample *sample,
                             Error *error) {
    mover->driver->confidential = order->confidential;
    if (!open_devices(mover, order, error)) {
        return false;
    }
    begin(mover, STEP_ALLOCATING);
    if (!describe_transfers(mover, order, error)) {
        return false;
    }
    begin(mover, STEP_ROUTING);
    if (!prepare(mover, order, error)) {
        return false;
    }
    begin(mover, STEP_FILLING);
    if (!write_patterns(mover, order, error)) {
        return false;
    }
    begin(mover, STEP_MOVING);
    Balance *const balance =
        &mover->balances[order->flow_count > 2 ? DEVICE_MAX : MAX(order->flows[0].flow.initiator, 0)];
    sample->is_trial = !order->rehearsal && balance_apply(balance, mover->transfers, order->flow_count);
    if (!move(mover, order, error) || !read_timings(mover, order, sample, error)) {
        return false;
    }
    if (sample->is_trial) {
        balance_record(balance, sample->seconds);
    }
    begin(mover, STEP_CHECKING);
    for (uint32_t i = 0; order->verify && i < order->flow_count; i++) {
        if (!verify_transfer(mover->driver, &mover->transfers[i], &mover->timings[i].tally, &sample->flows[i],
                             error)) {
            return false;
        }
    }
    return true;
}
