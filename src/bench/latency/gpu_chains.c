/* The probes that time a chain of dependent operations in one GPU thread, on the GPU's cycle counter. */
#include "bench/latency/gpu.h"

#include "util/units.h"

#include <inttypes.h>

/* A third of the smallest L1 since Maxwell. */
#define L1_BYTES (8 * KIB)
/* One page, which keeps address translation out of the figure. A small GPU gets a quarter of its L2. */
#define L2_BYTES (2 * MIB)
#define GLOBAL_MIN_BYTES (256 * MIB)
#define GLOBAL_CACHES 4
#define RING_THREADS 256
/* A ring of up to this many L2s is walked once before it is timed, which takes at most 0.5 s and so stays
 * clear of a display's watchdog. A larger ring never hits, once its writes are flushed from the cache. */
#define WARMED_CACHES 2

typedef struct {
    GpuChain chain;
    uint64_t start;
    uint32_t operand; /* for a ring, the steps that warm it */
    uint64_t expected_end;
} ChainLaunch;

static bool add_samples(const ChainTimes *times, const ChainLaunch *run, Probe *probe, Error *error) {
    if (times->end != run->expected_end) {
        return FAIL(error, CAUSE_CORRUPT, "the chain ended at 0x%" PRIx64 ", not at 0x%" PRIx64, times->end,
                    run->expected_end);
    }
    if (times->all_nanoseconds == 0 || times->all_cycles == 0) {
        return SKIP(error, "the GPU's clock did not advance");
    }
    probe->cycle_ns = (double)times->all_nanoseconds / (double)times->all_cycles;
    for (size_t i = 0; i < CHAIN_SAMPLES; i++) {
        probe_add_sample(probe, (double)times->cycles[i] / CHAIN_STEPS * probe->cycle_ns);
    }
    return true;
}

static bool run_chain(Cuda *cuda, Ordinal device, ChainLaunch run, Probe *probe, Error *error) {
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
                    add_samples(&times, &run, probe, error);
    cuda_release(&cuda->driver, buffer);
    return ok;
}

bool measure_gpu_core(Probe *probe, Error *error) {
    const GpuCoreParams *const params = probe->params;
    if (params->chain == CHAIN_SHARED_LOAD && params->start == 1) {
        probe_add_detail(probe, "a warp, each thread in a bank of its own");
    } else if (params->chain == CHAIN_SHARED_LOAD) {
        probe_add_detail(probe, "a warp, all %d threads in one bank", SHARED_BANKS);
    }
    const ChainLaunch run = {params->chain, params->start, params->operand, 0};
    return run_chain((Cuda *)probe->worker->driver, probe->worker->gpu, run, probe, error);
}

bool measure_gpu_ring(Probe *probe, Error *error) {
    const GpuRingParams *const params = probe->params;
    Cuda *const cuda = (Cuda *)probe->worker->driver;
    const Ordinal device = probe->worker->gpu;
    const uint64_t l2 = cuda->gpus[device].cache_bytes;
    const uint64_t sizes[] = {[RING_IN_L1] = L1_BYTES,
                              [RING_IN_L2] = CLAMP(l2 / 4, L1_BYTES, L2_BYTES),
                              [RING_BEYOND_L2] = MAX(GLOBAL_CACHES * l2, GLOBAL_MIN_BYTES),
                              [RING_ON_CURVE] = probe->result->bytes};
    const uint64_t bytes = sizes[params->size];
    uint32_t nodes = (uint32_t)(bytes / RING_NODE_BYTES);
    const uint64_t warmed_bytes = WARMED_CACHES * l2;
    const uint64_t flush_bytes = bytes > warmed_bytes ? warmed_bytes : 0;
    probe->result->bytes = bytes;
    probe_add_detail(probe, "a random chase through %s", format_size(bytes).text);
    Buffer *const buffer = cuda_allocate(&cuda->driver, place_on_gpu(device), bytes + flush_bytes, error);
    if (buffer == NULL) {
        return false;
    }
    CUdeviceptr ring = cuda_kernel_address((Region){buffer, 0});
    /* One step more than whole laps, so that a chain which never moved cannot end in the right place. */
    ChainLaunch run = {.chain = params->chain, .start = ring, .operand = 1 + (flush_bytes > 0 ? 0 : nodes)};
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
                     cuda_fill(&cuda->driver, (Region){buffer, bytes}, flush_bytes, (Pattern){0}, error)) &&
                    run_chain(cuda, device, run, probe, error);
    cuda_release(&cuda->driver, buffer);
    return ok;
}
