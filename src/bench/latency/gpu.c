/* The table of the ladder's GPU rows. */
#include "bench/latency/gpu.h"

#include "bench/latency/rows.h"

/* The bits of 1.0f. */
#define FLOAT_ONE 0x3F800000
/* Few enough launches that the driver's queue never fills and blocks the caller. */
#define CALLS_IN_BATCH 32
#define LAUNCHES_IN_SERIES 256

#define RING(...)                                                                                            \
    SECTION_GPU, measure_gpu_ring, .params = &(const GpuRingParams) {                                        \
        __VA_ARGS__                                                                                          \
    }
#define CORE(...)                                                                                            \
    SECTION_GPU, measure_gpu_core, .params = &(const GpuCoreParams) {                                        \
        __VA_ARGS__                                                                                          \
    }
#define LAUNCH(...)                                                                                          \
    SECTION_GPU, measure_gpu_launch, .params = &(const GpuLaunchParams) {                                    \
        __VA_ARGS__                                                                                          \
    }
#define COPY(...)                                                                                            \
    SECTION_GPU, measure_gpu_copy, .params = &(const GpuCopyParams) {                                        \
        __VA_ARGS__                                                                                          \
    }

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
    {"gpu-launch", "Launching an empty kernel and waiting for it", LAUNCH(1, true), .quoted_ns = 10e3},
    {"gpu-launch-series", "Each of many empty kernels, back to back", LAUNCH(LAUNCHES_IN_SERIES, true)},
    {"gpu-upload-1mb", "1 MB from the host to the GPU", COPY(GPU_COPY_UPLOAD), .quoted_ns = 80e3,
     .quoted_also = "PCIe Gen3 x16"},
    {"gpu-download-1mb", "1 MB from the GPU to the host", COPY(GPU_COPY_DOWNLOAD), .quoted_ns = 80e3,
     .quoted_also = "PCIe Gen3 x16"},
    {"gpu-nvlink-1mb", "1 MB to another GPU over NVLink", COPY(GPU_COPY_TO_PEER), .quoted_ns = 30e3,
     .scope = ROW_PER_NVLINK_PEER},
    {GPU_CURVE, "GPU load by working set", RING(CHAIN_CACHED_LOAD, RING_ON_CURVE), .scope = ROW_PER_SIZE},
    /* This comes last, since the device runtime reserves memory and slows later launches. */
    {"gpu-launch-device", "Launching a kernel from a kernel", SECTION_GPU, .measure = measure_gpu_relaunch},
    {0}};
