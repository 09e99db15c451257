/* Passes over GPU memory, through CUDA. */
#include "backend/cuda/cuda.h"

/* Measured on Hopper, as for the check kernel. */
#define PASS_THREADS 256

extern const unsigned char pass_ptx[], pass_sm70_ptx[], pass_sm75_ptx[], pass_sm80_ptx[];

/* A driver that is too old for the tensor cores' PTX still has the ordinary cores. */
static CUfunction load_calculating_kernel(Cuda *cuda, Ordinal device, Error *error) {
    const uint32_t architecture = cuda->gpus[device].architecture;
    const unsigned char *const ptx = architecture >= 80   ? pass_sm80_ptx
                                     : architecture >= 75 ? pass_sm75_ptx
                                     : architecture >= 70 ? pass_sm70_ptx
                                                          : pass_ptx;
    CUfunction kernel = cuda_kernel(cuda, device, ptx, "pass_kernel", error);
    return kernel == NULL && error->cause == CAUSE_UNSUPPORTED ? cuda->gpus[device].passes.plain : kernel;
}

static bool set_up(Cuda *cuda, Ordinal device, bool calculates, Error *error) {
    CudaPasses *const state = &cuda->gpus[device].passes;
    if (state->plain == NULL) {
        state->plain = cuda_kernel(cuda, device, pass_ptx, "pass_kernel", error);
    }
    if (state->plain != NULL && calculates && state->calculating == NULL) {
        state->calculating = load_calculating_kernel(cuda, device, error);
    }
    if (state->plain == NULL || (calculates && state->calculating == NULL) ||
        cuda_enter(cuda, device, PASS_LANE, error) == NULL) {
        return false;
    }
    bool ok = true;
    FOR_EACH(event, state->ends, state->tallies == 0 ? PASS_MAX : 0) {
        ok = ok && (*event != NULL || CU(cuEventCreate, event, 0));
    }
    return ok && (state->tallies != 0 || CU(cuMemAlloc_v2, &state->tallies, sizeof(PassTallies)));
}

bool cuda_begin_passes(Driver *driver, Ordinal device, const MemoryPass *passes, uint32_t count,
                       bool calculates, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const CudaPasses *const state = &cuda->gpus[device].passes;
    const CudaLane *const lane = &cuda->gpus[device].lanes[PASS_LANE];
    bool ok = set_up(cuda, device, calculates, error) &&
              CU(cuMemsetD8Async, state->tallies, 0, sizeof(PassTallies), lane->stream) &&
              CU(cuEventRecord, lane->start, lane->stream);
    for (uint32_t i = 0; ok && i < count; i++) {
        CUdeviceptr memory = cuda_kernel_address(passes[i].region);
        PassArguments arguments = passes[i].arguments;
        CUdeviceptr tally = state->tallies + offsetof(PassTallies, tallies) + i * sizeof(PassTally);
        CUdeviceptr answers = state->tallies + offsetof(PassTallies, answers);
        ok = cuda_launch(cuda, device, PASS_LANE, calculates ? state->calculating : state->plain,
                         divide_up(arguments.blocks, (uint64_t)PASS_THREADS * PASS_LOADS), PASS_THREADS,
                         (void *[]){&memory, &arguments, &tally, &answers}, error) &&
             CU(cuEventRecord, state->ends[i], lane->stream);
    }
    return ok;
}

bool cuda_end_passes(Driver *driver, Ordinal device, uint32_t count, PassResults *results, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const CudaPasses *const state = &cuda->gpus[device].passes;
    bool ok = cuda_wait(driver, device, PASS_LANE, error);
    /* If the download were lost, an earlier batch's tallies must not be taken for these. */
    results->found = (PassTallies){0};
    ok = ok && CU(cuMemcpyDtoH_v2, &results->found, state->tallies,
                  offsetof(PassTallies, tallies) + count * sizeof(PassTally));
    for (uint32_t i = 0; ok && i < count; i++) {
        float milliseconds = 0;
        ok = CU(cuEventElapsedTime, &milliseconds,
                i > 0 ? state->ends[i - 1] : cuda->gpus[device].lanes[PASS_LANE].start, state->ends[i]);
        results->seconds[i] = milliseconds / 1e3;
    }
    return ok;
}
