/* Timing the GPU's sums through CUDA. */
#include "bench/sum/input_pool.h"
#include "bench/sum/launches.h"
#include "bench/sum/measure.h"
#include "bench/sum/reference_sum.h"

#include <stdlib.h>
#include <string.h>

/* A sample queues this many calls back to back, so that the events around them add little. */
#define CALLS_MAX 20
#define LONG_CALLS 4
#define LONG_CALL_BYTES GIB
#define OUTPUT_BYTES (CALLS_MAX * SUM_GRID_MAX_BLOCKS * sizeof(SumTotal))
/* A total made of these bytes is a NaN as a double, and as an integer no sum of this data. */
#define POISON_BYTE 0xFF
#define FILL_THREADS 256

typedef enum { BUFFER_SCRATCH, BUFFER_OUTPUTS, BUFFER_FETCHED, BUFFER_COUNT } BufferRole;

/* The memory that all sums on one GPU share, through the worker's cache. */
typedef struct {
    InputPool inputs, host_inputs;
    Buffer *by_role[BUFFER_COUNT];
} SumBuffers;

typedef struct {
    SumLauncher launcher;
    SumBuffers *buffers;
    Ordinal device;
    SumCheck check;
    uint32_t calls;
} SumRun;

static void release(Driver *driver, void *cached) {
    SumBuffers *const buffers = cached;
    input_pool_free(&buffers->inputs, driver);
    input_pool_free(&buffers->host_inputs, driver);
    for (BufferRole role = 0; role < BUFFER_COUNT; role++) {
        cuda_release(driver, buffers->by_role[role]);
    }
    free(buffers);
}

static CUdeviceptr address_of(const SumBuffers *buffers, BufferRole role) {
    return cuda_engine_address((Region){buffers->by_role[role], 0});
}

static SumBuffers *get_buffers(WorkerContext *worker, Error *error) {
    const Ordinal device = worker->gpu;
    Cuda *const cuda = (Cuda *)worker->driver;
    const Label key = label("sum on %d", device);
    if (worker_cache_find(worker, key.text) != NULL) {
        return worker->cached;
    }
    SumBuffers *const buffers = allocate(1, sizeof *buffers);
    worker_cache_keep(worker, key.text, buffers, release);
    const CudaLane *const lane = cuda_enter(cuda, device, 0, error);
    bool ok = lane != NULL;
    for (BufferRole role = 0; ok && role < BUFFER_COUNT; role++) {
        buffers->by_role[role] = cuda_allocate(
            worker->driver, role == BUFFER_FETCHED ? place_pinned_for(device) : place_on_gpu(device),
            role == BUFFER_SCRATCH ? SUM_SCRATCH_BYTES : OUTPUT_BYTES, error);
        ok = buffers->by_role[role] != NULL;
    }
    if (ok && CU(cuMemsetD8Async, address_of(buffers, BUFFER_SCRATCH), 0, SUM_SCRATCH_BYTES, lane->stream)) {
        return buffers;
    }
    worker_cache_clear(worker);
    return NULL;
}

static bool write_inputs(Cuda *cuda, Ordinal device, InputPool *inputs, Error *error) {
    if (inputs->is_written) {
        return true;
    }
    CUfunction kernel = cuda_kernel(cuda, device, sum_kernels_ptx, "vector_kernel", error);
    CUdeviceptr address = cuda_kernel_address((Region){inputs->buffer, 0});
    Vector *const vector = &inputs->vector;
    /* With one element a thread, the copies are written in order, so the first ones leave the cache first. */
    inputs->is_written = kernel != NULL &&
                         cuda_launch(cuda, device, 0, kernel,
                                     divide_up(inputs->copies * vector->elements, FILL_THREADS), FILL_THREADS,
                                     (void *[]){&address, &inputs->stride, &inputs->copies, &vector->elements,
                                                &vector->type, &vector->data},
                                     error) &&
                         cuda_wait(&cuda->driver, device, 0, error);
    return inputs->is_written;
}

static bool fetch(const SumRun *run, uint64_t offset, uint64_t bytes, Error *error) {
    Cuda *const cuda = run->launcher.cuda;
    return CU(cuMemcpyAsync, address_of(run->buffers, BUFFER_FETCHED) + offset,
              address_of(run->buffers, BUFFER_OUTPUTS) + offset, bytes, run->launcher.stream);
}

static bool fetches_its_own(SumMethod method) {
    return method == SUM_MEMCPY || sum_is_waited_for(method);
}

/* Each call has outputs of its own, so that every one is checked. */
static bool enqueue_calls(void *context, Error *error) {
    SumRun *const run = context;
    const SumLauncher *const launcher = &run->launcher;
    Cuda *const cuda = launcher->cuda;
    const SumMethod method = launcher->params.method;
    const uint64_t bytes = launcher->outputs * sizeof(SumTotal);
    const uint64_t upload_bytes = sum_uploads(method) ? vector_bytes(launcher->params.vector) : 0;
    /* A caller who waits has the kernel write the sum straight to the host. */
    const bool is_direct = sum_is_waited_for(method) && !cuda->driver.confidential;
    const CUdeviceptr outputs =
        cuda_kernel_address((Region){run->buffers->by_role[is_direct ? BUFFER_FETCHED : BUFFER_OUTPUTS], 0});
    bool ok = true;
    for (uint32_t call = 0; ok && call < run->calls; call++) {
        const CUdeviceptr vector = cuda_kernel_address(input_pool_next(&run->buffers->inputs));
        ok = (upload_bytes == 0 ||
              CU(cuMemcpyAsync, vector, cuda_engine_address(input_pool_next(&run->buffers->host_inputs)),
                 upload_bytes, launcher->stream)) &&
             launcher_enqueue(launcher, vector, outputs + call * bytes, error) &&
             (!fetches_its_own(method) || is_direct || fetch(run, call * bytes, bytes, error));
    }
    return ok;
}

/* Before an upload the vector's destination is poisoned too, so that a lost upload is noticed. */
static bool poison(const SumRun *run, uint64_t output_bytes, Error *error) {
    Cuda *const cuda = run->launcher.cuda;
    CUstream stream = run->launcher.stream;
    InputPool peeked = run->buffers->inputs;
    memset(run->buffers->by_role[BUFFER_FETCHED]->pieces[0], POISON_BYTE, output_bytes);
    return CU(cuMemsetD8Async, address_of(run->buffers, BUFFER_OUTPUTS), POISON_BYTE, output_bytes, stream) &&
           (!sum_uploads(run->launcher.params.method) ||
            CU(cuMemsetD8Async, cuda_kernel_address(input_pool_next(&peeked)), POISON_BYTE, peeked.stride,
               stream)) &&
           CU(cuStreamSynchronize, stream);
}

static bool take_sample(SumRun *run, bool warm_up, double *seconds, Error *error) {
    const SumLauncher *const launcher = &run->launcher;
    Cuda *const cuda = launcher->cuda;
    const SumMethod method = launcher->params.method;

    const uint64_t output_bytes = (uint64_t)run->calls * launcher->outputs * sizeof(SumTotal);
    bool ok = poison(run, output_bytes, error);
    if (sum_is_waited_for(method)) {
        const double start = os_now();
        ok = ok && enqueue_calls(run, error) && CU(cuStreamSynchronize, launcher->stream);
        *seconds = os_now() - start;
    } else {
        ok = ok && cuda_time_work(cuda, run->device, warm_up, enqueue_calls, run, seconds, error);
    }
    ok = ok && (fetches_its_own(method) ||
                (fetch(run, 0, output_bytes, error) && CU(cuStreamSynchronize, launcher->stream)));
    const SumTotal *parts = (const SumTotal *)run->buffers->by_role[BUFFER_FETCHED]->pieces[0];
    for (uint32_t call = 0; ok && call < run->calls; call++) {
        const double start = os_now();
        SumTotal sum = {0};
        for (uint32_t i = 0; i < launcher->outputs; i++) {
            sum = sum_total_add(launcher->params.vector.type, sum, *parts++);
        }
        *seconds += method == SUM_MEMCPY ? os_now() - start : 0;
        ok = sum_check_add(&run->check, sum, error);
    }
    return ok;
}

static bool prepare_inputs(WorkerContext *worker, const SumParams *params, SumBuffers *buffers,
                           Error *error) {
    Cuda *const cuda = (Cuda *)worker->driver;
    const Vector vector = params->vector;
    if (!input_pool_prepare(&buffers->inputs, worker->driver, place_on_gpu(worker->gpu), vector,
                            cuda->gpus[worker->gpu].cache_bytes, error) ||
        !write_inputs(cuda, worker->gpu, &buffers->inputs, error)) {
        return false;
    }
    if (!sum_uploads(params->method)) {
        return true;
    }
    /* One pinned copy is enough, since a GPU reads host memory no faster when it is in the CPU's cache. But
     * pageable memory is read by the CPU. */
    const bool is_pageable = params->method == SUM_ONE_PASS_PAGEABLE;
    if (!input_pool_prepare(&buffers->host_inputs, worker->driver,
                            (is_pageable ? place_pageable_for : place_pinned_for)(worker->gpu), vector,
                            is_pageable ? worker->host->topology.layout.total_cache_bytes : 0, error)) {
        return false;
    }
    input_pool_write(&buffers->host_inputs, worker->host);
    return true;
}

bool sum_on_gpu(WorkerContext *worker, SumResult *result, Error *error) {
    Cuda *const cuda = (Cuda *)worker->driver;
    const SumParams *const params = &result->params;
    SumRun run = {.buffers = get_buffers(worker, error),
                  .device = worker->gpu,
                  .check = sum_check_begin(params),
                  .calls = sum_is_waited_for(params->method)                 ? 1
                           : vector_bytes(params->vector) >= LONG_CALL_BYTES ? LONG_CALLS
                                                                             : CALLS_MAX};
    double seconds = 0;
    bool ok = run.buffers != NULL && prepare_inputs(worker, params, run.buffers, error) &&
              launcher_begin(&run.launcher, cuda, worker->gpu, params,
                             address_of(run.buffers, BUFFER_SCRATCH), error) &&
              take_sample(&run, true, &seconds, error);
    for (const double start = os_now(); ok && sum_wants_more(result, start);) {
        ok = take_sample(&run, false, &seconds, error);
        result_add_sample(&result->base, seconds / run.calls * GIGA);
    }
    if (ok) {
        sum_check_report(&run.check, result);
        result->cached = input_pool_may_be_cached(&run.buffers->inputs, cuda->gpus[worker->gpu].cache_bytes);
        result->host_clock = sum_is_waited_for(params->method);
        result->launch_blocks = run.launcher.grid.blocks;
        result->launch_threads = run.launcher.grid.threads;
    }
    return ok;
}
