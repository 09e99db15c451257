/* Times one size of a collective on one rank, and checks every element that it delivers. */
#include "bench/collective/communicator.h"

#include "os/process.h"
#include "os/system.h"

/* Enough for nccl-tests' usual 20 operations, and few enough to fill and check in no time. */
#define SLOTS_MAX 32
#define KERNEL_THREADS 256
/* Blocks for each multiprocessor: several waves, so that all end together. */
#define KERNEL_BLOCKS 32
/* Polls before the wait begins to sleep. A sample of small operations ends within these. */
#define EAGER_POLLS 200
#define SLEEP_SECONDS 0.001
/* Polls between two signs of life. */
#define POLLS_PER_SIGN 50

typedef struct {
    const WorkerContext *worker;
    const Communicator *communicator;
    const RankStep *step;
    Cuda *cuda;
    const CudaLane *lane;
    uint64_t stride; /* between slots */
} Measurement;

uint32_t rank_slots(uint64_t buffer_bytes, uint64_t bytes, uint32_t repeats) {
    return (uint32_t)CLAMP(buffer_bytes / round_up(MAX(bytes, 1), SLOT_ALIGNMENT), 1,
                           MIN(repeats, SLOTS_MAX));
}

static CUdeviceptr address_in(const Measurement *run, bool is_output, const RankData *data, uint32_t slot) {
    const bool in_place = run->step->operation.in_place;
    Buffer *const buffer = is_output || in_place ? run->communicator->output : run->communicator->input;
    const uint64_t offset = !in_place ? 0 : is_output ? data->output_offset : data->input_offset;
    return cuda_kernel_address((Region){buffer, slot * run->stride + offset});
}

static uint8_t *as_pointer(CUdeviceptr address) {
    return (uint8_t *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): NCCL takes pointers */
}

/* All-to-all, or a send to the next rank and a receive from the one before. */
static bool enqueue_exchange(const Measurement *run, const uint8_t *input, uint8_t *output, Error *error) {
    const Nccl *const nccl = &run->communicator->nccl;
    const RankStep *const step = run->step;
    const CollectiveOperation *const operation = &step->operation;
    const bool is_ring = operation->collective == COLLECTIVE_SEND_RECEIVE;
    const uint64_t part_bytes = operation->count * element_types[operation->type].width;
    bool ok = nccl_succeeded(nccl, nccl->ncclGroupStart(), "ncclGroupStart", error);
    for (uint32_t i = 0; ok && i < (is_ring ? 1 : step->ranks); i++) {
        const uint32_t to = is_ring ? (step->rank + 1) % step->ranks : i;
        const uint32_t from = is_ring ? (step->rank + step->ranks - 1) % step->ranks : i;
        ok = NCCL(ncclSend, input + i * part_bytes, operation->count, operation->type, (int)to,
                  run->communicator->handle, run->lane->stream) &&
             NCCL(ncclRecv, output + i * part_bytes, operation->count, operation->type, (int)from,
                  run->communicator->handle, run->lane->stream);
    }
    return ok && nccl_succeeded(nccl, nccl->ncclGroupEnd(), "ncclGroupEnd", error);
}

static bool enqueue_operation(const Measurement *run, const RankData *data, uint32_t slot, Error *error) {
    const Nccl *const nccl = &run->communicator->nccl;
    const CollectiveOperation *const operation = &run->step->operation;
    const uint8_t *const input = as_pointer(address_in(run, false, data, slot));
    uint8_t *const output = as_pointer(address_in(run, true, data, slot));
#define CALL(name, ...)                                                                                      \
    NCCL(name, input, output, operation->count, __VA_ARGS__, run->communicator->handle, run->lane->stream)
    switch (operation->collective) {
    case COLLECTIVE_ALL_REDUCE:
        return CALL(ncclAllReduce, operation->type, operation->reduction);
    case COLLECTIVE_ALL_GATHER:
        return CALL(ncclAllGather, operation->type);
    case COLLECTIVE_REDUCE_SCATTER:
        return CALL(ncclReduceScatter, operation->type, operation->reduction);
    case COLLECTIVE_BROADCAST:
        return CALL(ncclBroadcast, operation->type, (int)operation->root);
    case COLLECTIVE_REDUCE:
        return CALL(ncclReduce, operation->type, operation->reduction, (int)operation->root);
    default:
        return enqueue_exchange(run, input, output, error);
    }
#undef CALL
}

/* A tiny all-reduce in the spare bytes past the input, so that all ranks' clocks start together. */
static bool enqueue_barrier(const Measurement *run, Error *error) {
    const Communicator *const communicator = run->communicator;
    const Nccl *const nccl = &communicator->nccl;
    uint8_t *const spare =
        as_pointer(cuda_kernel_address((Region){communicator->input, communicator->input->bytes}));
    return NCCL(ncclAllReduce, spare, spare, 1, ncclInt32, ncclSum, communicator->handle, run->lane->stream);
}

static uint64_t data_bytes(const CollectiveData *data) {
    return data->parts * data->part_elements * data->width;
}

/* Writes the inputs, or checks the outputs, of the first slots. */
static bool run_kernels(const Measurement *run, bool checks, uint32_t seed, uint32_t slots, Error *error) {
    const RankStep *const step = run->step;
    Cuda *const cuda = run->cuda;
    CUdeviceptr result = checks ? run->lane->result : 0;
    bool ok = !checks || CU(cuMemsetD8Async, result, 0, sizeof(VerifyResult), run->lane->stream);
    for (uint32_t slot = 0; ok && slot < slots; slot++) {
        const RankData both = operation_data(&step->operation, step->rank, step->ranks, seed + slot);
        CollectiveData data = checks ? both.output : both.input;
        CUdeviceptr address = address_in(run, checks, &both, slot);
        const uint64_t blocks = MIN(divide_up(data.part_elements, KERNEL_THREADS),
                                    (uint64_t)cuda->gpus[run->worker->gpu].multiprocessors * KERNEL_BLOCKS);
        ok = data_bytes(&data) == 0 ||
             cuda_launch(cuda, run->worker->gpu, 0, run->communicator->kernel, blocks, KERNEL_THREADS,
                         (void *[]){&address, &data, &result}, error);
    }
    return ok && CU(cuStreamSynchronize, run->lane->stream);
}

/* Waits for the stream's work, which needs other ranks and so may never end. The parent ends the wait by
 * closing the channel, and takes each sign of life to mean that this rank is not the one that is stuck. */
static bool wait_for_peers(const Measurement *run, Error *error) {
    const Nccl *const nccl = &run->communicator->nccl;
    Cuda *const cuda = run->cuda;
    if (!CU(cuEventRecord, run->lane->marks[0], run->lane->stream)) {
        return false;
    }
    for (uint64_t polls = 0;; polls++) {
        const CUresult state = cuda->cuEventQuery(run->lane->marks[0]);
        ncclResult_t trouble = ncclSuccess;
        if (state != CUDA_ERROR_NOT_READY) {
            return cuda_succeeded(cuda, state, "cuEventQuery", error);
        }
        if (!NCCL(ncclCommGetAsyncError, run->communicator->handle, &trouble) ||
            !nccl_succeeded(nccl, trouble, "ncclCommGetAsyncError", error)) {
            return false;
        }
        if (polls < EAGER_POLLS) {
            os_yield();
        } else if (os_parent_has_sent(SLEEP_SECONDS)) {
            return FAIL(error, CAUSE_STOPPED, "the run was ended");
        } else if (polls % POLLS_PER_SIGN == 0) {
            worker_begin_step(run->worker, STEP_WAITING);
        }
    }
}

static bool check_outputs(const Measurement *run, uint32_t seed, uint32_t slots, RankReply *reply,
                          Error *error) {
    const RankStep *const step = run->step;
    Cuda *const cuda = run->cuda;
    VerifyResult found;
    worker_begin_step(run->worker, STEP_CHECKING);
    if (!run_kernels(run, true, seed, slots, error) ||
        !CU(cuMemcpyDtoH_v2, &found, run->lane->result, sizeof found)) {
        return false;
    }
    const RankData data = operation_data(&step->operation, step->rank, step->ranks, seed);
    reply->first_wrong =
        reply->wrong == 0 && found.bad_words > 0 ? ~found.first_bad_negated : reply->first_wrong;
    reply->wrong += found.bad_words;
    reply->verified = true;
    return found.checked_bytes == slots * data_bytes(&data.output) ||
           FAIL(error, CAUSE_FAILED, "the kernel that checks the data did not run");
}

/* Each sample has other data, so what an earlier one left behind cannot pass. `seconds` is NULL for an
 * untimed one. */
static bool run_sample(const Measurement *run, uint32_t seed, uint32_t repeats, uint32_t slots,
                       double *seconds, Error *error) {
    const RankStep *const step = run->step;
    Cuda *const cuda = run->cuda;
    const RankData data = operation_data(&step->operation, step->rank, step->ranks, seed);
    worker_begin_step(run->worker, STEP_FILLING);
    if (!run_kernels(run, false, seed, slots, error)) {
        return false;
    }
    worker_begin_step(run->worker, STEP_MOVING);
    bool ok = (seconds == NULL || enqueue_barrier(run, error)) &&
              CU(cuEventRecord, run->lane->start, run->lane->stream);
    for (uint32_t i = 0; ok && i < repeats; i++) {
        ok = enqueue_operation(run, &data, i % slots, error);
    }
    float milliseconds = 0;
    ok = ok && wait_for_peers(run, error) &&
         CU(cuEventElapsedTime, &milliseconds, run->lane->start, run->lane->marks[0]);
    if (seconds != NULL) {
        *seconds = milliseconds / 1e3 / repeats;
    }
    return ok;
}

bool rank_measure(const WorkerContext *worker, const Communicator *communicator, const RankStep *step,
                  RankReply *reply, Error *error) {
    const CollectiveOperation *const operation = &step->operation;
    const uint64_t bytes = operation_bytes(operation, step->ranks);
    if (communicator->handle == NULL || bytes > communicator->output->bytes) {
        return FAIL(error, CAUSE_FAILED, "it was asked to measure out of turn");
    }
    Cuda *const cuda = (Cuda *)worker->driver;
    const Measurement run = {worker,
                             communicator,
                             step,
                             cuda,
                             cuda_enter(cuda, worker->gpu, 0, error),
                             round_up(bytes, SLOT_ALIGNMENT)};
    const uint32_t slots = rank_slots(communicator->output->bytes, bytes, step->repeats);
    /* In place, an exchange may overwrite what it has yet to send, and a repeat changes its own input. */
    const bool is_checkable = !operation->in_place || (operation->collective != COLLECTIVE_ALL_TO_ALL &&
                                                       operation->collective != COLLECTIVE_SEND_RECEIVE);
    const bool checks_apart = is_checkable && operation->in_place && step->repeats > slots;
    uint32_t seed = step->seed;
    bool ok =
        run.lane != NULL && (step->warm_ups == 0 || run_sample(&run, seed, step->warm_ups, 1, NULL, error));
    for (uint32_t i = 0; ok && i < step->samples; i++) {
        seed = next_hash(seed);
        ok = run_sample(&run, seed, step->repeats, slots, APPEND(reply->seconds, reply->sample_count),
                        error) &&
             (!is_checkable || checks_apart || check_outputs(&run, seed, slots, reply, error));
    }
    seed = next_hash(seed);
    return ok && (!checks_apart ||
                  (run_sample(&run, seed, 1, 1, NULL, error) && check_outputs(&run, seed, 1, reply, error)));
}
