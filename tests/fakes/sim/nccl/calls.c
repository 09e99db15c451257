/* Turns NCCL's collectives, and its grouped sends and receives, into exchanges on a stream. */
#include "nccl/nccl.h"

#include "common/calls.h"
#include "cuda/faults.h"
#include "cuda/scheduler.h"

#include <stdlib.h>

enum { NO_REDUCTION = -1, NO_ROOT = -1 };

/* Which ranks send, and whether each buffer has a part for every rank. */
typedef struct {
    int sender, receiver; /* or NO_ROOT for all */
    bool input_has_parts, output_has_parts;
    double bus_factor; /* over (ranks - 1), or 0 for one crossing of the whole */
} Shape;

static Exchange *grouped;
static cudaStream_t grouped_stream;
static bool is_grouping;

/* NULL unless it is all memory of the current GPU. */
static uint8_t *data_at(const void *address, uint64_t bytes) {
    Place place;
    const bool is_own = locate((uintptr_t)address, bytes, &place) && place.device == current;
    return is_own ? use_sparsely(place.data, bytes) : NULL;
}

static Exchange *new_exchange(Communicator *communicator, size_t count, ncclDataType_t type, int reduction) {
    Exchange *const exchange = allocate_zeroed(sizeof(Exchange));
    exchange->communicator = communicator;
    exchange->count = count;
    exchange->type = type;
    exchange->reduction = reduction;
    return exchange;
}

/* Faults strike as it is queued, so that a rank which hangs is one that the others wait for. */
static ncclResult_t queue_exchange(Exchange *exchange, uint64_t bytes, double crossing_bytes,
                                   cudaStream_t handle) {
    Communicator *const communicator = exchange->communicator;
    Stream *const stream = find_stream(handle);
    Operation operation = {.kind = OPERATION_COLLECTIVE,
                           .initiator = current,
                           .from.device = current,
                           .to.device = current,
                           .bytes = bytes,
                           .slowdown = 1,
                           .exchange = exchange};
    if (stream == NULL || stream->device != current) {
        free(exchange);
        return reject_call(__func__, ncclInvalidArgument);
    }
    if (apply_faults(stream, &operation)) {
        hang();
    }
    if (operation.failure != CUDA_SUCCESS) {
        free(exchange);
        return nccl_fail(ncclUnhandledCudaError, "Cuda failure 'unspecified launch failure'");
    }
    const double moved = communicator->ranks > 1 ? crossing_bytes : (double)bytes;
    operation.fixed_time = (communicator->latency + moved / communicator->rate) * operation.slowdown;
    operation.bytes = 0;
    exchange->number = ++communicator->queued;
    enqueue(stream, &operation);
    communicator->meeting->seats[communicator->rank].queued = exchange->number;
    announce_change(communicator->meeting);
    return ncclSuccess;
}

static ncclResult_t collective(const char *name, const void *input, void *output, size_t count,
                               ncclDataType_t type, int reduction, Shape shape, Communicator *communicator,
                               cudaStream_t stream) {
    const ncclResult_t injected = begin_call(name);
    if (injected != ncclSuccess) {
        return injected;
    }
    const int ranks = communicator->ranks;
    const uint64_t part = count * type_width(type);
    const uint64_t whole = part * (uint64_t)ranks;
    uint8_t *const from = data_at(input, shape.input_has_parts ? whole : part);
    uint8_t *const to = data_at(output, shape.output_has_parts ? whole : part);
    if (from == NULL || to == NULL || shape.sender >= ranks || shape.receiver >= ranks ||
        reduction > ncclMin) {
        return reject_call(name, ncclInvalidArgument);
    }
    Exchange *const exchange = new_exchange(communicator, count, type, reduction);
    for (int peer = 0; peer < ranks; peer++) {
        const bool sends = (shape.sender == NO_ROOT || shape.sender == communicator->rank) &&
                           (shape.receiver == NO_ROOT || shape.receiver == peer);
        const bool receives = (shape.sender == NO_ROOT || shape.sender == peer) &&
                              (shape.receiver == NO_ROOT || shape.receiver == communicator->rank);
        exchange->inputs[peer] = sends ? from + (shape.input_has_parts ? part * (uint64_t)peer : 0) : NULL;
        exchange->outputs[peer] = receives ? to + (shape.output_has_parts ? part * (uint64_t)peer : 0) : NULL;
    }
    const double crossing =
        shape.bus_factor > 0 ? shape.bus_factor * (ranks - 1) * (double)part : (double)part;
    return queue_exchange(exchange, shape.input_has_parts || shape.output_has_parts ? whole : part, crossing,
                          stream);
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
    return collective(__func__, input, output, count, type, (int)operation,
                      (Shape){NO_ROOT, NO_ROOT, false, false, 2.0 / communicator->ranks}, communicator,
                      stream);
}

ncclResult_t ncclReduceScatter(const void *input, void *output, size_t count, ncclDataType_t type,
                               ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
    return collective(__func__, input, output, count, type, (int)operation,
                      (Shape){NO_ROOT, NO_ROOT, true, false, 1}, communicator, stream);
}

ncclResult_t ncclReduce(const void *input, void *output, size_t count, ncclDataType_t type,
                        ncclRedOp_t operation, int root, ncclComm_t communicator, cudaStream_t stream) {
    return collective(__func__, input, output, count, type, (int)operation,
                      (Shape){NO_ROOT, root, false, false, 0}, communicator, stream);
}

ncclResult_t ncclAllGather(const void *input, void *output, size_t count, ncclDataType_t type,
                           ncclComm_t communicator, cudaStream_t stream) {
    return collective(__func__, input, output, count, type, NO_REDUCTION,
                      (Shape){NO_ROOT, NO_ROOT, false, true, 1}, communicator, stream);
}

ncclResult_t ncclBroadcast(const void *input, void *output, size_t count, ncclDataType_t type, int root,
                           ncclComm_t communicator, cudaStream_t stream) {
    return collective(__func__, input, output, count, type, NO_REDUCTION,
                      (Shape){root, NO_ROOT, false, false, 0}, communicator, stream);
}

ncclResult_t ncclGroupStart(void) {
    const ncclResult_t injected = begin_call(__func__);
    is_grouping = injected == ncclSuccess;
    return injected;
}

/* All the sends and receives of a group must be of one size, and none may be outside one. */
static ncclResult_t add_to_group(const char *name, const void *address, size_t count, ncclDataType_t type,
                                 int peer, bool sends, Communicator *communicator, cudaStream_t stream) {
    const ncclResult_t injected = begin_call(name);
    if (injected != ncclSuccess) {
        return injected;
    }
    uint8_t *const data = data_at(address, count * type_width(type));
    if (!is_grouping || data == NULL || peer < 0 || peer >= communicator->ranks ||
        (grouped != NULL && grouped->count != count)) {
        return reject_call(name, ncclInvalidUsage);
    }
    grouped = grouped != NULL ? grouped : new_exchange(communicator, count, type, NO_REDUCTION);
    (sends ? grouped->inputs : grouped->outputs)[peer] = data;
    grouped_stream = stream;
    return ncclSuccess;
}

ncclResult_t ncclSend(const void *input, size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream) {
    return add_to_group(__func__, input, count, type, peer, true, communicator, stream);
}

ncclResult_t ncclRecv(void *output, size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream) {
    return add_to_group(__func__, output, count, type, peer, false, communicator, stream);
}

ncclResult_t ncclGroupEnd(void) {
    const ncclResult_t injected = begin_call(__func__);
    Exchange *const exchange = grouped;
    grouped = NULL;
    is_grouping = false;
    if (injected != ncclSuccess || exchange == NULL) {
        free(exchange);
        return injected;
    }
    const uint64_t part = exchange->count * type_width(exchange->type);
    uint64_t sent = 0;
    for (int peer = 0; peer < exchange->communicator->ranks; peer++) {
        sent += exchange->inputs[peer] != NULL ? part : 0;
    }
    const uint64_t kept = exchange->inputs[exchange->communicator->rank] != NULL ? part : 0;
    return queue_exchange(exchange, sent, (double)(sent - kept), grouped_stream);
}
