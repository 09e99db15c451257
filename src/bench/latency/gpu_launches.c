/* The probes that time the launch of a kernel, from the host and from the GPU. */
#include "bench/latency/gpu.h"

#include "inventory/inventory.h"

#include <math.h>

#define SAMPLES 200
/* The first launch loads the kernel, and the next few wake the GPU. */
#define WARM_UPS 20
/* The difference between two lengths of chain leaves out the host's own launch and wait. */
#define SHORT_CHAIN 8
#define LONG_CHAIN 72
#define CHAIN_PAIRS 32

bool measure_gpu_launch(Probe *probe, Error *error) {
    const GpuLaunchParams params = *(const GpuLaunchParams *)probe->params;
    const Ordinal device = probe->worker->gpu;
    Cuda *const cuda = (Cuda *)probe->worker->driver;
    CUfunction kernel = cuda_kernel(cuda, device, gpu_kernels_ptx, "empty_kernel", error);
    CUstream stream = cuda->gpus[device].lanes[0].stream;
    bool ok = kernel != NULL;
    for (uint32_t sample = 0; ok && sample < WARM_UPS + SAMPLES; sample++) {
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

/* A toolkit that does not suit the driver or the GPU is no fault of the machine's. */
static bool link_relaunch(Cuda *cuda, CUfunction *kernel, Error *error) {
    const SystemPath library = platform_find_device_runtime();
    if (library.text[0] == '\0') {
        return SKIP(
            error,
            "needs the device runtime (cudadevrt) of a CUDA toolkit, 12 or later; set CUDA_HOME to one");
    }
    *kernel = cuda_linked_kernel(cuda, gpu_relaunch_ptx, library.text, "relaunch_kernel", error);
    return *kernel != NULL ||
           SKIP(error, "%s did not link; it must be of CUDA 12 or later, and no newer than the driver: %s",
                library.text, error->text);
}

static bool time_chain(Cuda *cuda, Ordinal device, CUfunction kernel, CUdeviceptr counter, uint8_t length,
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
           (left == 0 || SKIP(error, "the device runtime refused a launch"));
}

bool measure_gpu_relaunch(Probe *probe, Error *error) {
    const Ordinal device = probe->worker->gpu;
    Cuda *const cuda = (Cuda *)probe->worker->driver;
    CUfunction kernel = NULL;
    if (cuda_enter(cuda, device, 0, error) == NULL || !link_relaunch(cuda, &kernel, error)) {
        return false;
    }
    Buffer *const buffer = cuda_allocate(&cuda->driver, place_on_gpu(device), sizeof(uint32_t), error);
    if (buffer == NULL) {
        return false;
    }
    const CUdeviceptr counter = cuda_kernel_address((Region){buffer, 0});
    bool ok = true;
    for (uint32_t pair = 0; ok && pair <= CHAIN_PAIRS; pair++) {
        double shorter = 0;
        double longer = 0;
        ok = time_chain(cuda, device, kernel, counter, SHORT_CHAIN, &shorter, error) &&
             time_chain(cuda, device, kernel, counter, LONG_CHAIN, &longer, error);
        if (pair > 0) {
            probe_add_sample(probe, fmax(longer - shorter, 0) / (LONG_CHAIN - SHORT_CHAIN) * GIGA);
        }
    }
    probe_add_detail(probe, "a chain of tail launches");
    cuda_release(&cuda->driver, buffer);
    return ok;
}
