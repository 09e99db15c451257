#include "cuda/faults.h"

#include "common/calls.h"
#include "common/ledger.h"
#include "nccl/nccl.h"

/* Smaller blocking copies fetch the results of checks, and copies up to LEAD_IN_BYTES are never timed. */
enum { SMALLEST_BLOCKING_BYTES = 256, LEAD_IN_BYTES = 4096 };

/* Tells a check or fill that is being timed from one that prepares or verifies a copy. */
static bool is_between_events(const Stream *stream, const Operation *operation) {
    if (stream->recorded_batch != operation->batch) {
        return false;
    }
    for (const Operation *later = operation->next; later != NULL; later = later->next) {
        if (later->kind == OPERATION_RECORD) {
            return true;
        }
    }
    return false;
}

static bool is_access(const Fault *fault, const Stream *stream, const Operation *operation) {
    const Access access = fault->access;
    if (fault->kind == FAULT_MISCALCULATE) {
        return operation->kind == OPERATION_PASS && operation->pass.rounds > 0;
    }
    switch (operation->kind) {
    case OPERATION_PASS:
        /* Only a late fault is meant for a burn. */
        return access < ACCESS_CHASE && fault->after_seconds > 0;
    case OPERATION_COPY:
        return access == ACCESS_COPY && (!operation->blocking || operation->bytes >= SMALLEST_BLOCKING_BYTES);
    case OPERATION_CHECK:
        return access == ACCESS_READ && is_between_events(stream, operation);
    case OPERATION_FILL:
        return access == ACCESS_WRITE && is_between_events(stream, operation);
    case OPERATION_COLLECTIVE:
        /* Not the barriers between the timed ones, whose data nobody reads. */
        return access == ACCESS_COLLECTIVE &&
               (operation->exchange->type != ncclInt32 || operation->exchange->count > 1);
    case OPERATION_CHASE:
    case OPERATION_CALL:
        return access == ACCESS_CHASE;
    default:
        return false;
    }
}

static bool is_end(int wanted, const Device *device) {
    return wanted == ANY || wanted == gpu_or_host(device);
}

static bool matches(const Fault *fault, const Stream *stream, const Operation *operation) {
    /* The tallies of passes are fetched by a blocking copy, and are no more a transfer than a check's result.
     */
    const bool is_tally = operation->blocking && operation->from.device != NULL &&
                          operation->from.data == operation->from.device->tallies;
    return !is_tally && is_end(fault->from, operation->from.device) &&
           is_end(fault->to, operation->to.device) && is_end(fault->initiator, operation->initiator) &&
           (fault->method == METHOD_ANY || fault->method == operation->method) &&
           (fault->route == ROUTE_ANY || fault->route == operation->route) &&
           (fault->bytes == 0 || fault->bytes == operation->bytes) &&
           simulated_seconds() >= fault->after_seconds && is_access(fault, stream, operation);
}

/* Counts a matching operation, over all processes of the run, and says whether the fault hits it. */
static bool strikes(uint32_t index, const Operation *operation) {
    static uint64_t dipped_batch[MOST_RULES];
    const Fault *const fault = &machine()->faults[index];
    const bool large = operation->bytes > LEAD_IN_BYTES || operation->kind == OPERATION_CHASE;
    const uint64_t earlier = atomic_fetch_add(ledger("fault %u", index), large);
    if (fault->kind == FAULT_CORRUPT_ONCE) {
        return large && earlier == fault->after;
    }
    if (fault->kind != FAULT_DIP) {
        return earlier >= fault->after;
    }
    /* A sample is many copies, so a dip lasts for the rest of its batch. */
    if (large && earlier >= fault->after && dipped_batch[index] != operation->batch &&
        atomic_fetch_add(ledger("dips %u", index), 1) < fault->samples) {
        dipped_batch[index] = operation->batch;
    }
    return large && dipped_batch[index] == operation->batch;
}

bool apply_faults(const Stream *stream, Operation *operation) {
    bool hangs = false;
    for (uint32_t i = 0; i < machine()->fault_count; i++) {
        const Fault *const fault = &machine()->faults[i];
        if (!matches(fault, stream, operation) || !strikes(i, operation)) {
            continue;
        }
        switch (fault->kind) {
        case FAULT_CORRUPT:
        case FAULT_CORRUPT_ONCE:
            operation->damage = DAMAGE_FLIP;
            break;
        case FAULT_DROP:
            operation->damage = DAMAGE_DROP;
            break;
        case FAULT_ZEROS:
            operation->damage = DAMAGE_ZEROS;
            break;
        case FAULT_ONES:
            operation->damage = DAMAGE_ONES;
            break;
        case FAULT_HANG:
            hangs = true;
            break;
        case FAULT_ERROR:
            operation->failure = ERROR_LAUNCH_FAILED;
            break;
        case FAULT_DIP:
            operation->slowdown = fault->slowdown;
            break;
        case FAULT_MISCALCULATE:
            operation->damage = DAMAGE_ARITHMETIC;
            break;
        case FAULT_CRASH:
            if (operation->kind == OPERATION_COLLECTIVE) {
                drop_connections(operation->exchange->communicator);
            }
            crash();
        }
    }
    return hangs;
}
