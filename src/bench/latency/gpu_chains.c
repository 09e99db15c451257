/* Timing dependent operations within one GPU thread. */
#include "bench/latency/gpu.h"

#include "util/units.h"

#include <inttypes.h>

#define RING_THREADS 256
/* A ring of up to this many L2s is walked once before it is timed. That takes at most half a second, and so
 * stays clear of a display's watchdog. A larger one never hits, once the writing of it has been flushed. */
#define WARMED_CACHES 2

typedef struct {
    Chain chain;
    uint64_t start;
    uint32_t operand; /* for a ring, the steps that warm it */
    uint64_t expected_end;
} Run;

static bool record(const ChainTimes *times, const Run *run, Outcome *outcome, Error *error) {
    if (times->end != run->expected_end) {
        return FAIL(error, CAUSE_CORRUPT, "the chain ended at 0x%" PRIx64 ", not at 0x%" PRIx64, times->end,
                    run->expected_end);
    }
    if (times->all_nanoseconds == 0 || times->all_cycles == 0) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the GPU's clock did not advance");
    }
    outcome->cycle_ns = (double)times->all_nanoseconds / (double)times->all_cycles;
    for (size_t i = 0; i < CHAIN_SAMPLES; i++) {
        outcome_add(outcome, (double)times->cycles[i] / CHAIN_STEPS * outcome->cycle_ns);
    }
    return true;
}

static bool run_chain(Cuda *cuda, int32_t device, Run run, Outcome *outcome, Error *error) {
    Buffer *const buffer = cuda_allocate(&cuda->driver, place_on_gpu(device), sizeof(ChainTimes), error);
    if (buffer == NULL) {
        return false;
    }
    const bool walks = run.chain < CHAIN_SHARED_LOAD;
    CUdeviceptr address = cuda_kernel_address((Region){buffer, 0});
    CUfunction kernel =
        cuda_kernel(cuda, device, gpu_kernels_ptx, walks ? "walk_kernel" : "slope_kernel", error);
    ChainTimes times;
    const bool ok = kernel != NULL &&
                    cuda_launch(cuda, device, 0, kernel, 1, walks ? 1 : SHARED_BANKS,
                                (void *[]){&run.chain, &run.start, &run.operand, &address}, error) &&
                    cuda_wait(&cuda->driver, device, 0, error) &&
                    CU(cuMemcpyDtoH_v2, &times, address, sizeof times) &&
                    record(&times, &run, outcome, error);
    cuda_release(&cuda->driver, buffer);
    return ok;
}

bool gpu_time_core(WorkerContext *worker, const Task *task, Chain chain, uint32_t start, uint32_t operand,
                   Outcome *outcome, Error *error) {
    return run_chain((Cuda *)worker->driver, task->device, (Run){chain, start, operand, 0}, outcome, error);
}

bool gpu_time_ring(WorkerContext *worker, const Task *task, Chain chain, uint64_t bytes, Outcome *outcome,
                   Error *error) {
    Cuda *const cuda = (Cuda *)worker->driver;
    const int32_t device = task->device;
    uint32_t nodes = (uint32_t)(bytes / RING_NODE_BYTES);
    const uint64_t warmed_bytes = WARMED_CACHES * cuda->gpus[device].cache_bytes;
    const uint64_t flush_bytes = bytes > warmed_bytes ? warmed_bytes : 0;
    outcome->bytes = bytes;
    outcome_detail(outcome, "a random chase through %s", format_size(bytes).text);
    Buffer *const buffer = cuda_allocate(worker->driver, place_on_gpu(device), bytes + flush_bytes, error);
    if (buffer == NULL) {
        return false;
    }
    CUdeviceptr ring = cuda_kernel_address((Region){buffer, 0});
    /* One step more than whole laps, so that a chain which never moved cannot end in the right place. */
    Run run = {.chain = chain, .start = ring, .operand = 1 + (flush_bytes > 0 ? 0 : nodes)};
    uint32_t last = 0;
    for (uint32_t step = 0; step <= CHAIN_SAMPLES * CHAIN_STEPS; step++) {
        last = ring_next(last, nodes);
    }
    run.expected_end = ring + (uint64_t)last * RING_NODE_BYTES;
    CUfunction kernel = cuda_kernel(cuda, device, gpu_kernels_ptx, "ring_kernel", error);
    const bool ok = kernel != NULL &&
                    cuda_launch(cuda, device, 0, kernel, divide_up(nodes, RING_THREADS), RING_THREADS,
                                (void *[]){&ring, &ring, &nodes}, error) &&
                    (flush_bytes == 0 ||
                     cuda_fill(worker->driver, (Region){buffer, bytes}, flush_bytes, (Pattern){0}, error)) &&
                    run_chain(cuda, device, run, outcome, error);
    cuda_release(worker->driver, buffer);
    return ok;
}
