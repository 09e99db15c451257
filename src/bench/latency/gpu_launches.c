/* What it costs to start a kernel, from the host and from the GPU. */
#include "bench/latency/gpu.h"

#include "inventory/platform.h"
#include "os/system.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLES 200
/* The first launch loads the kernel, and the next few wake the GPU. */
#define WARM_UPS 20
/* Few enough that the driver's queue never fills and blocks the caller. */
#define CALLS_IN_BATCH 32
#define LAUNCHES_IN_SERIES 256
/* Two chains whose difference leaves out the host's launch and wait. */
#define SHORT_CHAIN 8
#define LONG_CHAIN 72
#define CHAIN_PAIRS 32

typedef enum { UNTIL_QUEUED, UNTIL_ENDED } Until;

static bool time_launches(WorkerContext *worker, const Task *task, uint32_t count, Until until,
                          Outcome *outcome, Error *error) {
    Cuda *const cuda = (Cuda *)worker->driver;
    CUfunction kernel = cuda_kernel(cuda, task->device, gpu_kernels_ptx, "empty_kernel", error);
    CUstream stream = cuda->gpus[task->device].lanes[0].stream;
    bool ok = kernel != NULL;
    for (uint32_t sample = 0; ok && sample < WARM_UPS + SAMPLES; sample++) {
        const double start = os_now();
        for (uint32_t i = 0; ok && i < count; i++) {
            ok = cuda_launch(cuda, task->device, 0, kernel, 1, 1, (void *[]){NULL}, error);
        }
        const double queued = os_now();
        ok = ok && CU(cuStreamSynchronize, stream);
        if (sample >= WARM_UPS) {
            outcome_add(outcome, ((until == UNTIL_QUEUED ? queued : os_now()) - start) / count * GIGA);
        }
    }
    return ok;
}

bool probe_launch_call(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return time_launches(worker, task, CALLS_IN_BATCH, UNTIL_QUEUED, outcome, error);
}

bool probe_launch_and_wait(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return time_launches(worker, task, 1, UNTIL_ENDED, outcome, error);
}

bool probe_launch_in_series(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return time_launches(worker, task, LAUNCHES_IN_SERIES, UNTIL_ENDED, outcome, error);
}

/* A toolkit that does not suit the driver or the GPU is no fault of the machine's. */
static CUfunction link_relaunch(Cuda *cuda, Error *error) {
    const SystemPath library = platform_find_device_runtime();
    if (library.text[0] == '\0') {
        error_set(
            error, CAUSE_UNSUPPORTED,
            "needs the device runtime (cudadevrt) of a CUDA toolkit, 12 or later; set CUDA_HOME to one");
        return NULL;
    }
    CUfunction kernel = cuda_linked_kernel(cuda, gpu_relaunch_ptx, library.text, "relaunch_kernel", error);
    if (kernel == NULL) {
        error_set(error, CAUSE_UNSUPPORTED,
                  "%.150s did not link; it must be of CUDA 12 or later, and no newer than the driver: %s",
                  library.text, error->text);
    }
    return kernel;
}

static bool time_chain(Cuda *cuda, int32_t device, CUfunction kernel, CUdeviceptr counter, uint8_t length,
                       double *seconds, Error *error) {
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
           (left == 0 || FAIL(error, CAUSE_UNSUPPORTED, "the device runtime refused a launch"));
}

bool probe_launch_from_device(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    Cuda *const cuda = (Cuda *)worker->driver;
    CUfunction kernel = cuda_enter(cuda, task->device, 0, error) != NULL ? link_relaunch(cuda, error) : NULL;
    Buffer *const buffer =
        kernel != NULL ? cuda_allocate(worker->driver, place_on_gpu(task->device), sizeof(uint32_t), error)
                       : NULL;
    if (buffer == NULL) {
        return false;
    }
    const CUdeviceptr counter = cuda_kernel_address((Region){buffer, 0});
    bool ok = true;
    for (uint32_t pair = 0; ok && pair <= CHAIN_PAIRS; pair++) {
        double shorter = 0;
        double longer = 0;
        ok = time_chain(cuda, task->device, kernel, counter, SHORT_CHAIN, &shorter, error) &&
             time_chain(cuda, task->device, kernel, counter, LONG_CHAIN, &longer, error);
        if (pair > 0) {
            outcome_add(outcome, fmax(longer - shorter, 0) / (LONG_CHAIN - SHORT_CHAIN) * GIGA);
        }
    }
    outcome_detail(outcome, "a chain of tail launches");
    cuda_release(worker->driver, buffer);
    return ok;
}
