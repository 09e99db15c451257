/* The ladder's GPU rows. */
#include "bench/latency/gpu.h"

/* A third of the smallest L1 since Maxwell. */
#define L1_BYTES (8 * KIB)
/* One page, so that translation stays out of it; a small GPU gets a quarter of its L2. */
#define L2_BYTES (2 * MIB)
#define GLOBAL_MIN_BYTES (256 * MIB)
#define GLOBAL_CACHES 4
/* The bits of 1.0f. Each chain's operand leaves its value as it is, so that the end can be checked. */
#define FLOAT_ONE 0x3F800000

static uint64_t l2_bytes(const WorkerContext *worker, const Task *task) {
    return ((const Cuda *)worker->driver)->gpus[task->device].cache_bytes;
}

static uint64_t within_l2(const WorkerContext *worker, const Task *task) {
    return CLAMP(l2_bytes(worker, task) / 4, L1_BYTES, L2_BYTES);
}

static bool probe_shared(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    outcome_detail(outcome, "a warp, each thread in a bank of its own");
    return gpu_time_core(worker, task, CHAIN_SHARED_LOAD, 1, 0, outcome, error);
}

static bool probe_conflict(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    outcome_detail(outcome, "a warp, all %d threads in one bank", SHARED_BANKS);
    return gpu_time_core(worker, task, CHAIN_SHARED_LOAD, SHARED_BANKS, 0, outcome, error);
}

static bool probe_l1(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_ring(worker, task, CHAIN_CACHED_LOAD, L1_BYTES, outcome, error);
}

static bool probe_l2(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_ring(worker, task, CHAIN_GLOBAL_LOAD, within_l2(worker, task), outcome, error);
}

static bool probe_global(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_ring(worker, task, CHAIN_GLOBAL_LOAD,
                         MAX(GLOBAL_CACHES * l2_bytes(worker, task), GLOBAL_MIN_BYTES), outcome, error);
}

static bool probe_atomic(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_ring(worker, task, CHAIN_ATOMIC, within_l2(worker, task), outcome, error);
}

static bool probe_curve(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_ring(worker, task, CHAIN_CACHED_LOAD, task->bytes, outcome, error);
}

static bool probe_add(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_core(worker, task, CHAIN_ADD, FLOAT_ONE, 0, outcome, error);
}

static bool probe_multiply(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_core(worker, task, CHAIN_MULTIPLY, FLOAT_ONE, FLOAT_ONE, outcome, error);
}

static bool probe_shift(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_core(worker, task, CHAIN_SHIFT, PATTERN_STEP, 0, outcome, error);
}

static bool probe_upload(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_copy(worker, task, HOST, task->device, outcome, error);
}

static bool probe_download(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return gpu_time_copy(worker, task, task->device, HOST, outcome, error);
}

static bool probe_nvlink(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return task->peer != HOST
               ? gpu_time_copy(worker, task, task->device, task->peer, outcome, error)
               : FAIL(error, CAUSE_UNSUPPORTED, "needs a second GPU, joined by NVLink and with peer access");
}

/* clang-format off */
static const Row rows[] = {
    {"gpu-shared", "GPU shared memory", SECTION_GPU, probe_shared, .quoted_ns = 30, .quoted_also = "30 to 90 cycles"},
    {"gpu-shared-conflict", "GPU shared memory with bank conflicts", SECTION_GPU, .probe = probe_conflict},
    {"gpu-l1", "GPU L1 hit", SECTION_GPU, .probe = probe_l1},
    {"gpu-l2", "GPU L2 hit", SECTION_GPU, .probe = probe_l2},
    {"gpu-global", "GPU global memory", SECTION_GPU, probe_global, .quoted_ns = 200, .quoted_also = "200 to 800 cycles"},
    {"gpu-atomic", "GPU atomic add in global memory, uncontended", SECTION_GPU, .probe = probe_atomic},
    {"gpu-fp-add", "GPU floating-point add", SECTION_GPU, .probe = probe_add},
    {"gpu-fp-multiply", "GPU floating-point multiply", SECTION_GPU, .probe = probe_multiply},
    {"gpu-shift", "GPU shift", SECTION_GPU, .probe = probe_shift},
    {"gpu-pipeline-depth", "GPU pipeline depth, or the independent chains that keep a unit busy", SECTION_GPU,
     .from = "gpu-fp-add"},
    {"gpu-launch-call", "Queueing an empty kernel", SECTION_GPU, .probe = probe_launch_call},
    {"gpu-launch", "Launching an empty kernel and waiting for it", SECTION_GPU, probe_launch_and_wait, .quoted_ns = 10e3},
    {"gpu-launch-series", "Each of many empty kernels, back to back", SECTION_GPU, .probe = probe_launch_in_series},
    {"gpu-upload-1mb", "1 MB from the host to the GPU", SECTION_GPU, probe_upload, .quoted_ns = 80e3,
     .quoted_also = "PCIe Gen3 x16"},
    {"gpu-download-1mb", "1 MB from the GPU to the host", SECTION_GPU, probe_download, .quoted_ns = 80e3,
     .quoted_also = "PCIe Gen3 x16"},
    {"gpu-nvlink-1mb", "1 MB to another GPU over NVLink", SECTION_GPU, probe_nvlink, .quoted_ns = 30e3,
     .each = EACH_NVLINK_PEER},
    {GPU_CURVE, "GPU load by working set", SECTION_GPU, probe_curve, .each = EACH_SIZE},
    /* Last, since the device runtime reserves memory and slows later launches. */
    {"gpu-launch-device", "Launching a kernel from a kernel", SECTION_GPU, .probe = probe_launch_from_device},
};
/* clang-format on */

const RowTable gpu_rows = {rows, COUNT_OF(rows)};
