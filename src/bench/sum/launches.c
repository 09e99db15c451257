#include "bench/sum/launches.h"

extern const unsigned char sum_atomic_sm60_ptx[];

#define WARP_THREADS 32

/* The block size of the second of the study's three launches. */
#define MIDDLE_THREADS 256
/* The quickest block size on Hopper for a grid that is resident at once. Longer grids use the largest. */
#define ONE_PASS_THREADS 512
/* With several waves of blocks, quick multiprocessors take more of them, which gains 1%. Each thread still
 * needs this many loads to outweigh its block's start and end. More waves only give the last block more to
 * add. */
#define WAVE_MIN_LOADS 16
#define WAVES_MAX 16

static bool is_one_pass(SumMethod method) {
    return method == SUM_ONE_PASS || sum_is_waited_for(method);
}

static SumGrid one_pass_grid(const CudaGpu *gpu, uint64_t bytes) {
    const uint64_t loads = divide_up(MAX(bytes, 1), PATTERN_BLOCK_BYTES);
    const uint64_t resident =
        (uint64_t)gpu->multiprocessors * MAX(gpu->threads_per_multiprocessor, SUM_BLOCK_MAX_THREADS);
    const uint64_t waves = CLAMP(loads / resident / WAVE_MIN_LOADS, 1, WAVES_MAX);
    const bool largest_fit = gpu->threads_per_multiprocessor % SUM_BLOCK_MAX_THREADS == 0;
    const uint64_t threads = waves > 1 && largest_fit ? SUM_BLOCK_MAX_THREADS
                                                      : MIN(round_up(loads, WARP_THREADS), ONE_PASS_THREADS);
    return (SumGrid){(uint32_t)MIN(divide_up(loads, threads * ONE_PASS_LOADS),
                                   MIN(waves * resident / threads, SUM_GRID_MAX_BLOCKS)),
                     (uint32_t)threads};
}

static SumGrid study_grid(uint64_t elements, Launch launch) {
    return (SumGrid){
        (uint32_t)CLAMP(divide_up(elements, (uint64_t)launch.block * launch.duty), 1, launch.grid_limit),
        launch.block};
}

bool launcher_begin(SumLauncher *launcher, Cuda *cuda, Ordinal device, const SumParams *params,
                    CUdeviceptr scratch, Error *error) {
    const bool is_atomic = params->method == SUM_ATOMIC;
    const Vector vector = params->vector;
    const Label name = label("%s_%s",
                             is_one_pass(params->method) ? "one_pass"
                             : is_atomic                 ? "atomic"
                                                         : "study",
                             element_names[vector.type]);
    *launcher = (SumLauncher){.cuda = cuda,
                              .stream = cuda->gpus[device].lanes[0].stream,
                              .params = *params,
                              .scratch = scratch,
                              .grid = is_one_pass(params->method)
                                          ? one_pass_grid(&cuda->gpus[device], vector_bytes(vector))
                                          : study_grid(vector.elements, params->launch)};
    launcher->outputs = params->method == SUM_MEMCPY ? launcher->grid.blocks : 1;
    launcher->first =
        cuda_kernel(cuda, device, is_atomic ? sum_atomic_sm60_ptx : sum_kernels_ptx, name.text, error);
    if (launcher->first == NULL && is_atomic && error->cause == CAUSE_UNSUPPORTED) {
        error_set(error, CAUSE_UNSUPPORTED, "the atomic finish needs a Pascal GPU or later: %s", error->text);
    }
    launcher->second = launcher->first == NULL
                           ? NULL
                           : cuda_kernel(cuda, device, sum_kernels_ptx,
                                         element_is_real(vector.type) ? "study_f64" : "study_i64", error);
    return launcher->second != NULL;
}

static bool launch(const SumLauncher *launcher, CUfunction kernel, SumGrid grid, uint32_t shared_bytes,
                   void **arguments, Error *error) {
    Cuda *const cuda = launcher->cuda;
    return CU(cuLaunchKernel, kernel, grid.blocks, 1, 1, grid.threads, 1, 1, shared_bytes, launcher->stream,
              arguments, NULL);
}

static bool launch_study(const SumLauncher *launcher, CUfunction kernel, SumGrid grid, CUdeviceptr from,
                         uint64_t count, CUdeviceptr to, Error *error) {
    Launch options = launcher->params.launch;
    return launch(launcher, kernel, grid, grid.threads * (uint32_t)sizeof(double),
                  (void *[]){&from, &count, &to, &options.reads, &options.reduction}, error);
}

/* Launches one block. Its size is a power of two whatever the count, since the halving needs that. */
static bool launch_last(const SumLauncher *launcher, CUdeviceptr partials, uint32_t count, CUdeviceptr result,
                        Error *error) {
    SumGrid grid = {1, WARP_THREADS};
    while (grid.threads < MIN(count, SUM_BLOCK_MAX_THREADS)) {
        grid.threads *= 2;
    }
    return launch_study(launcher, launcher->second, grid, partials, count, result, error);
}

bool launcher_enqueue(const SumLauncher *launcher, CUdeviceptr vector, CUdeviceptr outputs, Error *error) {
    Cuda *const cuda = launcher->cuda;
    const SumGrid grid = launcher->grid;
    uint64_t elements = launcher->params.vector.elements;
    CUdeviceptr partials = launcher->scratch;
    CUdeviceptr slots = partials + 2 * SUM_ROUND_BYTES;
    const SumGrid middle = {(uint32_t)divide_up(grid.blocks, MIDDLE_THREADS), MIDDLE_THREADS};
    switch (launcher->params.method) {
    case SUM_MEMCPY:
        return launch_study(launcher, launcher->first, grid, vector, elements, outputs, error);
    case SUM_ATOMIC:
        return CU(cuMemsetD8Async, outputs, 0, sizeof(double), launcher->stream) &&
               launch_study(launcher, launcher->first, grid, vector, elements, outputs, error);
    case SUM_IN_PLACE:
        return launch_study(launcher, launcher->first, grid, vector, elements, partials, error) &&
               launch_last(launcher, partials, grid.blocks, outputs, error);
    case SUM_THREE_LAUNCH:
        return launch_study(launcher, launcher->first, grid, vector, elements, partials, error) &&
               launch_study(launcher, launcher->second, middle, partials, grid.blocks,
                            partials + SUM_ROUND_BYTES, error) &&
               launch_last(launcher, partials + SUM_ROUND_BYTES, middle.blocks, outputs, error);
    default:
        return launch(launcher, launcher->first, grid, 0, (void *[]){&vector, &elements, &outputs, &slots},
                      error);
    }
}
