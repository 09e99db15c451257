/* The GPU's rows: chains of dependent operations in one thread, timed on the GPU's cycle counter; and
 * launches and copies, timed on the host. */
#include "backend/cuda/cuda.h"
#include "bench/common/verify.h"
#include "bench/latency/gpu_kernels.h"
#include "bench/latency/rows.h"
#include "inventory/inventory.h"
#include "util/units.h"

#include <inttypes.h>
#include <math.h>

/* The bits of 1.0f. */
#define FLOAT_ONE 0x3F800000
/* Few enough launches that the driver's queue never fills and blocks the caller. */
#define CALLS_IN_BATCH 32
#define LAUNCHES_IN_SERIES 256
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
#define SAMPLES 200
/* Each is already the mean of a series. With fewer, the 99th percentile would be the maximum. */
#define SERIES_SAMPLES 100
/* The first launch loads the kernel, and the next few wake the GPU or bring an idle link back to speed. */
#define WARM_UPS 20
/* The difference between two lengths of chain leaves out the host's own launch and wait. */
#define SHORT_CHAIN 8
#define LONG_CHAIN 72
#define CHAIN_PAIRS 32
#define COPY_BYTES 1000000

extern const unsigned char gpu_kernels_ptx[], gpu_relaunch_ptx[];

typedef enum { RING_IN_L1, RING_IN_L2, RING_BEYOND_L2, RING_ON_CURVE } RingSize;

typedef struct {
    GpuChain chain;
    RingSize size;
} GpuRingParams;

typedef struct {
    GpuChain chain;
    uint32_t start;   /* the first value, or the stride in shared memory */
    uint32_t operand; /* leaves the value as it is, so that the end of the chain can be checked */
} GpuCoreParams;

typedef struct {
    uint32_t launches; /* in one sample */
    bool waits;        /* the time runs until the kernels have ended, and not only until they are queued */
} GpuLaunchParams;

typedef enum { GPU_COPY_UPLOAD, GPU_COPY_DOWNLOAD, GPU_COPY_TO_PEER } GpuCopyParams;

static Cuda *cuda_of(const Probe *probe) {
    return (Cuda *)probe->worker->driver;
}

static Buffer *add_buffer(Probe *probe, Place place, uint64_t bytes) {
    return probe->buffers[probe->buffer_count++] =
               probe->worker->driver->backend->allocate(probe->worker->driver, place, bytes, probe->error);
}

typedef struct {
    GpuChain chain;
    uint64_t start;
    uint32_t operand; /* for a ring, the steps that warm it */
    uint64_t expected_end;
} ChainLaunch;

static bool launch(Probe *probe, const char *name, uint64_t blocks, uint32_t threads, void **arguments) {
    const Ordinal device = probe->worker->gpu;
    CUfunction kernel = cuda_kernel(cuda_of(probe), device, gpu_kernels_ptx, name, probe->error);
    return kernel != NULL &&
           cuda_launch(cuda_of(probe), device, 0, kernel, blocks, threads, arguments, probe->error);
}

static bool run_chain(Probe *probe, ChainLaunch run) {
    Cuda *const cuda = cuda_of(probe);
    Error *const error = probe->error;
    const Ordinal device = probe->worker->gpu;
    Buffer *const buffer = add_buffer(probe, place_on_gpu(device), sizeof(ChainTimes));
    if (buffer == NULL) {
        return false;
    }
    const bool walks = run.chain < CHAIN_SHARED_LOAD;
    CUdeviceptr address = cuda_kernel_address((Region){buffer, 0});
    ChainTimes times;
    if (!launch(probe, walks ? "walk_kernel" : "slope_kernel", 1, walks ? 1 : SHARED_BANKS,
                (void *[]){&run.chain, &run.start, &run.operand, &address}) ||
        !cuda_wait(&cuda->driver, device, 0, error) || !CU(cuMemcpyDtoH_v2, &times, address, sizeof times)) {
        return false;
    }
    if (times.end != run.expected_end) {
        return FAIL(error, CAUSE_CORRUPT, "the chain ended at 0x%" PRIx64 ", not at 0x%" PRIx64, times.end,
                    run.expected_end);
    }
    if (times.all_nanoseconds == 0 || times.all_cycles == 0) {
        return SKIP(probe, "the GPU's clock did not advance");
    }
    probe->cycle_ns = (double)times.all_nanoseconds / (double)times.all_cycles;
    FOR_EACH(cycles, times.cycles, CHAIN_SAMPLES) {
        probe_add_sample(probe, (double)*cycles / CHAIN_STEPS * probe->cycle_ns);
    }
    return true;
}

static bool measure_core(Probe *probe) {
    const GpuCoreParams *const params = probe->params;
    if (params->chain == CHAIN_SHARED_LOAD && params->start == 1) {
        probe_add_detail(probe, "a warp, each thread in a bank of its own");
    } else if (params->chain == CHAIN_SHARED_LOAD) {
        probe_add_detail(probe, "a warp, all %d threads in one bank", SHARED_BANKS);
    }
    return run_chain(probe, (ChainLaunch){params->chain, params->start, params->operand, 0});
}

static bool measure_ring(Probe *probe) {
    const GpuRingParams *const params = probe->params;
    Cuda *const cuda = cuda_of(probe);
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
    Buffer *const buffer = add_buffer(probe, place_on_gpu(device), bytes + flush_bytes);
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
    return launch(probe, "ring_kernel", divide_up(nodes, RING_THREADS), RING_THREADS,
                  (void *[]){&ring, &ring, &nodes}) &&
           (flush_bytes == 0 ||
            cuda_fill(&cuda->driver, (Region){buffer, bytes}, flush_bytes, (Pattern){0}, probe->error)) &&
           run_chain(probe, run);
}

static bool measure_launch(Probe *probe) {
    const GpuLaunchParams params = *(const GpuLaunchParams *)probe->params;
    const Ordinal device = probe->worker->gpu;
    Cuda *const cuda = cuda_of(probe);
    Error *const error = probe->error;
    CUfunction kernel = cuda_kernel(cuda, device, gpu_kernels_ptx, "empty_kernel", error);
    CUstream stream = cuda->gpus[device].lanes[0].stream;
    bool ok = kernel != NULL;
    const uint32_t samples = params.launches == LAUNCHES_IN_SERIES ? SERIES_SAMPLES : SAMPLES;
    for (uint32_t sample = 0; ok && sample < WARM_UPS + samples; sample++) {
        const double start = os_now();
        for (uint32_t i = 0; ok && i < params.launches; i++) {
            ok = cuda_launch(cuda, device, 0, kernel, 1, 1, (void *[]){NULL}, error);
        }
        const double queued = os_now();
        ok = ok && CU(cuStreamSynchronize, stream);
        if (sample >= WARM_UPS) {
            probe_add_sample(probe, ((params.waits ? os_now() : queued) - start) / params.launches * GIGA);
        }
    }
    return ok;
}

static bool verify(Driver *driver, const Transfer *transfer, Error *error) {
    const char *corruption = no_text;
    const bool ok = verify_transfer(driver, transfer, &(VerifyResult){0}, &corruption, error) &&
                    (corruption[0] == '\0' || FAIL(error, CAUSE_CORRUPT, "%s", corruption));
    text_free(corruption);
    return ok;
}

/* Through a graphics API, the shortest kernel that there is writes one block of the pattern. */
static bool measure_submission(Probe *probe) {
    Driver *const driver = probe->worker->driver;
    const Region region = {add_buffer(probe, place_on_gpu(probe->worker->gpu), PATTERN_BLOCK_BYTES), 0};
    bool ok = region.buffer != NULL;
    for (uint32_t seed = 0; ok && seed < WARM_UPS + SAMPLES; seed++) {
        const double start = os_now();
        ok =
            driver->backend->fill(driver, region, PATTERN_BLOCK_BYTES, (Pattern){.seed = seed}, probe->error);
        if (seed >= WARM_UPS) {
            probe_add_sample(probe, (os_now() - start) * GIGA);
        }
        Transfer write = transfer_for_pattern(ACTION_WRITE, region, (Layout){PATTERN_BLOCK_BYTES, 1});
        write.seed = seed;
        ok = ok && verify(driver, &write, probe->error);
    }
    probe_add_detail(probe, "recording and submitting a shader that writes %d bytes",
                     (int)PATTERN_BLOCK_BYTES);
    return ok;
}

static bool measure_one_launch(Probe *probe) {
    return (api_can(latency_api(probe->result), API_RUNS_PTX) ? measure_launch : measure_submission)(probe);
}

static bool time_chain(Probe *probe, CUfunction kernel, CUdeviceptr counter, uint8_t length,
                       double *seconds) {
    Cuda *const cuda = cuda_of(probe);
    Error *const error = probe->error;
    const Ordinal device = probe->worker->gpu;
    CUstream stream = cuda->gpus[device].lanes[0].stream;
    uint32_t left = 0;
    if (!CU(cuMemsetD8Async, counter, 0, sizeof left, stream) ||
        !CU(cuMemsetD8Async, counter, length, 1, stream) || !CU(cuStreamSynchronize, stream)) {
        return false;
    }
    const double start = os_now();
    if (!cuda_launch(cuda, device, 0, kernel, 1, 1, (void *[]){&counter}, error) ||
        !CU(cuStreamSynchronize, stream)) {
        return false;
    }
    *seconds = os_now() - start;
    return CU(cuMemcpyDtoH_v2, &left, counter, sizeof left) &&
           (left == 0 || SKIP(probe, "the device runtime refused a launch"));
}

static bool measure_relaunch(Probe *probe) {
    const Ordinal device = probe->worker->gpu;
    Cuda *const cuda = cuda_of(probe);
    if (cuda_enter(cuda, device, 0, probe->error) == NULL) {
        return false;
    }
    const SystemPath library = platform_find_device_runtime();
    if (library.text[0] == '\0') {
        return SKIP(
            probe,
            "needs the device runtime (cudadevrt) of a CUDA toolkit, 12 or later; set CUDA_HOME to one");
    }
    CUfunction kernel =
        cuda_linked_kernel(cuda, gpu_relaunch_ptx, library.text, "relaunch_kernel", probe->error);
    if (kernel == NULL) {
        /* A toolkit that does not suit the driver or the GPU is no fault of the machine's. */
        return SKIP(probe,
                    "%s did not link; it must be of CUDA 12 or later, and no newer than the driver: %s",
                    library.text, probe->error->text);
    }
    Buffer *const buffer = add_buffer(probe, place_on_gpu(device), sizeof(uint32_t));
    if (buffer == NULL) {
        return false;
    }
    const CUdeviceptr counter = cuda_kernel_address((Region){buffer, 0});
    bool ok = true;
    for (uint32_t pair = 0; ok && pair <= CHAIN_PAIRS; pair++) {
        double shorter = 0;
        double longer = 0;
        ok = time_chain(probe, kernel, counter, SHORT_CHAIN, &shorter) &&
             time_chain(probe, kernel, counter, LONG_CHAIN, &longer);
        if (pair > 0) {
            probe_add_sample(probe, fmax(longer - shorter, 0) / (LONG_CHAIN - SHORT_CHAIN) * GIGA);
        }
    }
    probe_add_detail(probe, "a chain of tail launches");
    return ok;
}

/* Times one copy from the call to the end of the wait, and verifies it. */
static bool time_copy(Driver *driver, const Transfer *copy, double *seconds, Error *error) {
    TransferDetails details = transfer_details_blank();
    if (!write_pattern(driver, copy->source, COPY_BYTES, (Pattern){.seed = copy->seed}, error) ||
        !write_pattern(driver, copy->destination, COPY_BYTES, (Pattern){copy->seed, PATTERN_POISON, 0},
                       error)) {
        return false;
    }
    const double start = os_now();
    if (!driver->backend->submit(driver, copy, 0, &details, error) ||
        !driver->backend->wait(driver, copy->device, 0, error)) {
        return false;
    }
    *seconds = os_now() - start;
    return verify(driver, copy, error);
}

static bool measure_copy(Probe *probe) {
    const GpuCopyParams direction = *(const GpuCopyParams *)probe->params;
    const WorkerContext *const worker = probe->worker;
    Driver *const driver = worker->driver;
    if (direction == GPU_COPY_TO_PEER && worker->peer == NO_ORDINAL) {
        return SKIP(probe, "needs a second GPU, joined by NVLink and with peer access");
    }
    const Place own = place_on_gpu(worker->gpu);
    const Place other =
        direction == GPU_COPY_TO_PEER ? place_on_gpu(worker->peer) : place_pinned_for(worker->gpu);
    const bool is_upload = direction == GPU_COPY_UPLOAD;
    Transfer copy = {.device = worker->gpu, .layout = {COPY_BYTES, 1}, .copies = 1};
    copy.source.buffer = add_buffer(probe, is_upload ? other : own, COPY_BYTES);
    copy.destination.buffer = add_buffer(probe, is_upload ? own : other, COPY_BYTES);
    bool ok = copy.source.buffer != NULL && copy.destination.buffer != NULL &&
              driver->backend->prepare(driver, &copy, 1, probe->error);
    for (; ok && copy.seed < WARM_UPS + SAMPLES; copy.seed++) {
        double seconds = 0;
        ok = time_copy(driver, &copy, &seconds, probe->error);
        if (copy.seed >= WARM_UPS) {
            probe_add_sample(probe, seconds * GIGA);
        }
    }
    probe->result->bytes = COPY_BYTES;
    probe_add_detail(probe, "one verified copy%s and the wait for it",
                     other.on_host ? " of pinned memory" : "");
    return ok;
}

#define PROBE(function, Params, ...) SECTION_GPU, function, .params = (&(const Params){__VA_ARGS__})
#define RING(...) PROBE(measure_ring, GpuRingParams, __VA_ARGS__), .needs = API_RUNS_PTX
#define CORE(...) PROBE(measure_core, GpuCoreParams, __VA_ARGS__), .needs = API_RUNS_PTX
#define LAUNCH(...) PROBE(measure_launch, GpuLaunchParams, __VA_ARGS__), .needs = API_RUNS_PTX
#define COPY(direction) PROBE(measure_copy, GpuCopyParams, direction)

const LatencyRow gpu_rows[] = {
    {"gpu-shared", "GPU shared memory", CORE(CHAIN_SHARED_LOAD, 1, 0), .quoted_ns = 30,
     .quoted_also = "30 to 90 cycles"},
    {"gpu-shared-conflict", "GPU shared memory with bank conflicts",
     CORE(CHAIN_SHARED_LOAD, SHARED_BANKS, 0)},
    {"gpu-l1", "GPU L1 hit", RING(CHAIN_CACHED_LOAD, RING_IN_L1)},
    {"gpu-l2", "GPU L2 hit", RING(CHAIN_GLOBAL_LOAD, RING_IN_L2)},
    {"gpu-global", "GPU global memory", RING(CHAIN_GLOBAL_LOAD, RING_BEYOND_L2), .quoted_ns = 200,
     .quoted_also = "200 to 800 cycles"},
    {"gpu-atomic", "GPU atomic add in global memory, uncontended", RING(CHAIN_ATOMIC, RING_IN_L2)},
    {"gpu-fp-add", "GPU floating-point add", CORE(CHAIN_ADD, FLOAT_ONE, 0)},
    {"gpu-fp-multiply", "GPU floating-point multiply", CORE(CHAIN_MULTIPLY, FLOAT_ONE, FLOAT_ONE)},
    {"gpu-shift", "GPU shift", CORE(CHAIN_SHIFT, PATTERN_STEP, 0)},
    {"gpu-pipeline-depth", "GPU pipeline depth, or the independent chains that keep a unit busy", SECTION_GPU,
     .from = "gpu-fp-add"},
    {"gpu-launch-call", "Queueing an empty kernel", LAUNCH(CALLS_IN_BATCH, false)},
    {"gpu-launch", "Launching an empty kernel and waiting for it", SECTION_GPU, measure_one_launch,
     .params = &(const GpuLaunchParams){1, true}, .needs = API_HAS_KERNELS, .quoted_ns = 10e3},
    {"gpu-launch-series", "Each of many empty kernels, back to back", LAUNCH(LAUNCHES_IN_SERIES, true)},
    {"gpu-upload-1mb", "1 MB from the host to the GPU", COPY(GPU_COPY_UPLOAD), .quoted_ns = 80e3,
     .quoted_also = "PCIe Gen3 x16"},
    {"gpu-download-1mb", "1 MB from the GPU to the host", COPY(GPU_COPY_DOWNLOAD), .quoted_ns = 80e3,
     .quoted_also = "PCIe Gen3 x16"},
    {"gpu-nvlink-1mb", "1 MB to another GPU over NVLink", COPY(GPU_COPY_TO_PEER), .quoted_ns = 30e3,
     .scope = ROW_PER_NVLINK_PEER, .needs = API_RUNS_PTX},
    {GPU_CURVE, "GPU load by working set", RING(CHAIN_CACHED_LOAD, RING_ON_CURVE), .scope = ROW_PER_SIZE},
    /* This comes last, since the device runtime reserves memory and slows later launches. */
    {"gpu-launch-device", "Launching a kernel from a kernel", SECTION_GPU, .measure = measure_relaunch,
     .needs = API_RUNS_PTX},
    {0}};
