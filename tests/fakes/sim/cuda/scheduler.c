#include "cuda/scheduler.h"

#include "common/calls.h"
#include "common/ledger.h"
#include "cuda/cells.h"
#include "cuda/data.h"
#include "cuda/faults.h"
#include "cuda/host_kernels.h"
#include "cuda/links.h"
#include "nccl/nccl.h"
#include "preload/hooks.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_FLOWS = 8192 };

/* Seconds since cuInit. Queueing puts the host ahead of the devices; a synchronisation levels them. */
static double host_time;
static double device_time;
static uint64_t batch = 1;
static Stream *busy_streams;

static void set_host_time(double seconds) {
    *ledger("picoseconds") += (uint64_t)(llround(seconds * 1e12) - llround(host_time * 1e12));
    host_time = seconds;
    if (sim_clock_set != NULL) {
        sim_clock_set((uint64_t)llround(seconds * 1e9));
    }
}

void start_clock(void) {
    set_host_time(0);
}

void enqueue(Stream *stream, const Operation *operation) {
    if (machine()->queue_time > 0) {
        set_host_time(host_time + machine()->queue_time);
    }
    Operation *const queued = allocate_zeroed(sizeof(Operation));
    *queued = *operation;
    queued->initiator = stream->device;
    queued->queued_at = host_time;
    queued->batch = batch;
    queued->slowdown = 1;
    if (stream->head == NULL) {
        stream->head = queued;
        Stream **last = &busy_streams;
        while (*last != NULL) {
            last = &(*last)->next_busy;
        }
        *last = stream;
        stream->next_busy = NULL;
    } else {
        stream->tail->next = queued;
    }
    stream->tail = queued;
}

static void start(const Stream *stream, Operation *operation) {
    operation->started = true;
    if (operation->kind == OPERATION_GATE) {
        operation->ready_at = device_time + operation->timeout;
        return;
    }
    if (operation->kind == OPERATION_COLLECTIVE) {
        operation->ready_at = device_time + operation->fixed_time;
        return;
    }
    const bool hangs = apply_faults(stream, operation);
    operation->slowdown *= slowdown_of(operation);
    const double delay = plan_route(operation);
    operation->ready_at = hangs ? INFINITY : device_time + delay * operation->slowdown;
    operation->remaining = operation->demand_count == 0 ? 0 : (double)operation->bytes * operation->slowdown;
}

static bool is_finished(const Operation *operation) {
    if (operation->kind == OPERATION_WAIT) {
        return operation->mark->reached;
    }
    /* The host opened the gate after it queued the work, which is to say when it began to wait. */
    if (operation->kind == OPERATION_GATE && operation->gate->open) {
        return device_time >= host_time;
    }
    return device_time >= operation->ready_at && operation->remaining <= 0;
}

static void finish(Stream *stream) {
    Operation *const operation = stream->head;
    if (operation->failure != CUDA_SUCCESS) {
        driver.sticky_error = operation->failure;
    } else if (operation->kind == OPERATION_RECORD) {
        operation->mark->reached = true;
        operation->mark->time = device_time;
        stream->recorded_batch = operation->batch;
    } else if (operation->kind == OPERATION_GATE) {
        *ledger("gate_timeouts") += !operation->gate->open;
        gate_kernel(operation->gate, 0);
    } else if (operation->kind == OPERATION_COLLECTIVE) {
        run_exchange(operation);
    } else {
        move_data(operation);
    }
    stream->head = operation->next;
    release_mark(operation->mark);
    free(operation);
}

/* Starts and finishes what is due now. Returns whether anything finished, which may free another stream. */
static bool run_due_operations(void) {
    bool progressed = false;
    for (Stream **link = &busy_streams; *link != NULL;) {
        Stream *const stream = *link;
        while (stream->head != NULL && stream->head->queued_at <= device_time) {
            if (!stream->head->started) {
                start(stream, stream->head);
            }
            if (!is_finished(stream->head)) {
                break;
            }
            finish(stream);
            progressed = true;
        }
        if (stream->head == NULL) {
            *link = stream->next_busy;
        } else {
            link = &stream->next_busy;
        }
    }
    return progressed;
}

static double end_of(const Operation *flow) {
    return device_time + flow->remaining / flow->rate;
}

/* Moves on to the next moment at which something starts or ends. */
static void advance(void) {
    static Operation *flows[MOST_FLOWS];
    size_t flow_count = 0;
    double next = device_time < host_time ? host_time : INFINITY;
    for (const Stream *stream = busy_streams; stream != NULL; stream = stream->next_busy) {
        Operation *const operation = stream->head;
        const double wakes_at = operation->started ? operation->ready_at : operation->queued_at;
        if (wakes_at > device_time) {
            next = fmin(next, wakes_at);
        } else if (operation->remaining > 0 && flow_count < MOST_FLOWS) {
            flows[flow_count++] = operation;
        }
    }
    share_links(flows, flow_count);
    for (size_t i = 0; i < flow_count; i++) {
        next = fmin(next, end_of(flows[i]));
    }
    if (isinf(next)) {
        hang();
    }
    for (size_t i = 0; i < flow_count; i++) {
        Operation *const flow = flows[i];
        flow->remaining = end_of(flow) <= next ? 0 : flow->remaining - flow->rate * (next - device_time);
    }
    device_time = next;
}

void cancel_collectives(void) {
    for (const Stream *stream = busy_streams; stream != NULL; stream = stream->next_busy) {
        for (Operation *operation = stream->head; operation != NULL; operation = operation->next) {
            if (operation->kind == OPERATION_COLLECTIVE) {
                free(operation->exchange);
                operation->kind = OPERATION_EMPTY;
            }
        }
    }
}

CUresult synchronize(const Stream *stream) {
    batch++;
    while (driver.sticky_error == CUDA_SUCCESS) {
        if (run_due_operations()) {
            continue;
        }
        const bool drained = stream == NULL ? busy_streams == NULL : stream->head == NULL;
        if (drained && device_time >= host_time) {
            break;
        }
        advance();
    }
    set_host_time(fmax(host_time, device_time));
    return driver.sticky_error;
}
