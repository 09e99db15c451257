/* Which route and which queues a transfer takes through D3D12. */
#include "backend/d3d12/d3d12.h"

#include <math.h>
#include <string.h>

/* The first run of a queue pays for waking it, and noise may spoil one more. */
#define TRIAL_RUNS 3
/* A less preferred queue has to win by more than noise, so that runs agree on the choice. */
#define TRIAL_MARGIN 0.97

/* The first tier lets a node write another's memory, and the second also read it. */
static bool reaches_peer(Driver *driver, const Transfer *transfer, Ordinal peer) {
    const D3d12Adapter *const adapter = d3d12_gpu(driver, transfer->device)->adapter;
    const bool pulls = transfer->source.buffer->place.device == peer;
    return adapter == d3d12_gpu(driver, peer)->adapter &&
           adapter->sharing >= (pulls ? D3D12_CROSS_NODE_SHARING_TIER_2 : D3D12_CROSS_NODE_SHARING_TIER_1);
}

static bool route(Driver *driver, Transfer *transfers, uint32_t index, Error *error) {
    Transfer *const transfer = &transfers[index];
    const Ordinal peer = transfer_peer(transfer);
    if (transfer->method == METHOD_KERNEL) {
        return FAIL(error, CAUSE_UNSUPPORTED, "no shader: no packaged tool builds D3D12's bytecode");
    }
    if (!transfer_suits_graphics_api(driver, transfer, API_D3D12, error)) {
        return false;
    }
    const bool is_staged =
        peer != NO_ORDINAL && (transfer->route == ROUTE_STAGED || !reaches_peer(driver, transfer, peer));
    /* Staged copies share one queue on the destination GPU. Every other copy has its own queue. */
    for (uint32_t i = 0; i < index; i++) {
        if (transfers[i].destination.buffer == transfer->destination.buffer &&
            !(is_staged && transfers[i].submit_mode == SUBMIT_STAGED)) {
            return FAIL(error, CAUSE_UNSUPPORTED, "D3D12 lets only one queue at a time write to a buffer");
        }
    }
    if (is_staged) {
        transfer->route = ROUTE_STAGED;
        transfer->submit_mode = SUBMIT_STAGED;
        return true;
    }
    transfer->submit_mode = SUBMIT_QUEUED;
    /* The host may notice a mark late, which would make the interval after it look quick. */
    transfer->marks = 1;
    return transfer_lane(transfers, index) < QUEUES_PER_ENGINE ||
           FAIL(error, CAUSE_UNSUPPORTED, "too many copies at once for one GPU");
}

/* A GPU's ordinal, or a negative number for each kind of host memory. */
static int32_t place_key(Region region) {
    return region.buffer->place.on_host ? -1 - (int32_t)region.buffer->place.memory
                                        : region.buffer->place.device;
}

static D3d12Choice key_of(const Transfer *transfers, uint32_t count) {
    return (D3d12Choice){.key = {transfers->device, place_key(transfers->source),
                                 place_key(transfers->destination), (int32_t)count,
                                 (int32_t)transfers->concurrent, __builtin_clzll(transfers->layout.bytes)}};
}

static const D3d12Choice *find_choice(const D3d12 *d3d12, const Transfer *transfers, uint32_t count) {
    const D3d12Choice wanted = key_of(transfers, count);
    FOR_EACH(choice, d3d12->choices, d3d12->choice_count) {
        if (memcmp(choice->key, wanted.key, sizeof wanted.key) == 0) {
            return choice;
        }
    }
    return NULL;
}

static bool try_queues(Driver *driver, const Transfer *trials, uint32_t count, LaneQueues queues,
                       double *seconds, Error *error) {
    Timing timings[FLOW_MAX];
    *seconds = INFINITY;
    for (uint32_t run = 0; run < TRIAL_RUNS; run++) {
        if (!d3d12_run(driver, trials, count, queues, timings, error)) {
            return false;
        }
        double last = 0;
        for (uint32_t i = 0; i < count; i++) {
            last = MAX(last, timings[i].marks[0]);
        }
        *seconds = MIN(*seconds, last);
    }
    return true;
}

/* Tries each kind of queue. The pattern is written later, so a trial's data cannot hide a lost copy. */
static bool choose_queues(D3d12 *d3d12, const Transfer *transfers, uint32_t count, Error *error) {
    Transfer trials[FLOW_MAX];
    bool has_second_lane = false;
    for (uint32_t i = 0; i < count; i++) {
        trials[i] = transfers[i];
        trials[i].layout.bytes = MIN(transfers[i].layout.bytes, submission_batch_bytes(&transfers[i]));
        has_second_lane = has_second_lane || transfers[i].concurrent > 1;
    }
    D3d12Choice choice = key_of(transfers, count);
    double best = INFINITY;
    for (uint32_t i = 0; i < ENGINE_COUNT * (has_second_lane ? ENGINE_COUNT : 1); i++) {
        const LaneQueues queues = {{i % ENGINE_COUNT, i / ENGINE_COUNT}};
        double seconds = 0;
        if (!try_queues(&d3d12->driver, trials, count, queues, &seconds, error)) {
            return false;
        }
        if (seconds > 0 && seconds < best * TRIAL_MARGIN) {
            best = seconds;
            choice.queues = queues;
        }
    }
    *APPEND(d3d12->choices, d3d12->choice_count) = choice;
    return true;
}

bool d3d12_prepare(Driver *driver, Transfer *transfers, uint32_t count, Error *error) {
    bool queued = true;
    for (uint32_t i = 0; i < count; i++) {
        if (!route(driver, transfers, i, error)) {
            return false;
        }
        queued = queued && transfers[i].submit_mode == SUBMIT_QUEUED;
    }
    D3d12 *const d3d12 = (D3d12 *)driver;
    return !queued || find_choice(d3d12, transfers, count) != NULL ||
           choose_queues(d3d12, transfers, count, error);
}

bool d3d12_time(Driver *driver, const Transfer *transfers, uint32_t count, bool warm_up, Timing *timings,
                Error *error) {
    (void)warm_up;
    return d3d12_run(driver, transfers, count, find_choice((D3d12 *)driver, transfers, count)->queues,
                     timings, error);
}

/* These copies cross a link, so they use COPY queues: one for each way, so that the two overlap. */
bool d3d12_submit(Driver *driver, const Transfer *transfer, uint32_t lane, TransferDetails *details,
                  Error *error) {
    Transfer once = *transfer;
    once.copies = 1;
    d3d12_note_details(driver, transfer, ENGINE_COPY, details);
    Submission submission;
    bool ok = submission_begin(driver, &once, lane, ENGINE_COPY, region_is_on_host(transfer->source) ? 0 : 1,
                               &submission, error);
    while (ok && !submission_is_recorded(&submission)) {
        ok = submission_record(&submission, NULL, error) && submission_execute(&submission, error);
    }
    return ok;
}
