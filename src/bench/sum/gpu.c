/* Timing the GPU's sums. */
#include "bench/sum/input_pool.h"
#include "bench/sum/launches.h"
#include "bench/sum/reference_sum.h"
#include "bench/sum/sum.h"
#include "os/system.h"

#include <stdlib.h>
#include <string.h>

/* Calls queued back to back in a sample: enough to dwarf the events around them. */
#define CALLS_MAX 20
#define LONG_CALLS 4
#define LONG_CALL_BYTES GIB
#define OUTPUT_BYTES (CALLS_MAX * SUM_GRID_MAX_BLOCKS * sizeof(Total))
/* As a double it is no number, and as an integer no sum of this data. */
#define POISON_BYTE 0xFF
#define WRITING_THREADS 256

typedef enum { BUFFER_SCRATCH, BUFFER_OUTPUTS, BUFFER_FETCHED, BUFFER_COUNT } Purpose;

/* What one GPU's sums share. */
typedef struct {
    Stock stock, host_stock;
    Buffer *buffers[BUFFER_COUNT];
} Bench;

typedef struct {
    Launcher launcher;
    Bench *bench;
    Audit audit;
    uint32_t calls;
} Trial;

static void release(Driver *driver, void *kept) {
    Bench *const bench = kept;
    stock_free(&bench->stock, driver);
    stock_free(&bench->host_stock, driver);
    for (Purpose purpose = 0; purpose < BUFFER_COUNT && bench->buffers[purpose] != NULL; purpose++) {
        cuda_release(driver, bench->buffers[purpose]);
    }
    free(bench);
}

static CUdeviceptr address_of(const Bench *bench, Purpose purpose) {
    return cuda_engine_address((Region){bench->buffers[purpose], 0});
}

static CUstream stream_of(const Launcher *launcher) {
    return launcher->cuda->gpus[launcher->device].lanes[0].stream;
}

static Bench *find_bench(WorkerContext *worker, int32_t device, Error *error) {
    Cuda *const cuda = (Cuda *)worker->driver;
    const Label key = label("sum on %d", device);
    if (lab_find(worker, key.text) != NULL) {
        return worker->kept;
    }
    Bench *const bench = allocate(1, sizeof *bench);
    lab_keep(worker, key.text, bench, release);
    const CudaLane *const lane = cuda_enter(cuda, device, 0, error);
    bool ok = lane != NULL;
    for (Purpose purpose = 0; ok && purpose < BUFFER_COUNT; purpose++) {
        bench->buffers[purpose] = cuda_allocate(
            worker->driver, purpose == BUFFER_FETCHED ? place_pinned_for(device) : place_on_gpu(device),
            purpose == BUFFER_SCRATCH ? SUM_SCRATCH_BYTES : OUTPUT_BYTES, error);
        ok = bench->buffers[purpose] != NULL;
    }
    if (ok && CU(cuMemsetD8Async, address_of(bench, BUFFER_SCRATCH), 0, SUM_SCRATCH_BYTES, lane->stream)) {
        return bench;
    }
    lab_clear(worker);
    return NULL;
}

static bool write_stock(Cuda *cuda, int32_t device, Stock *stock, Error *error) {
    if (stock->is_written) {
        return true;
    }
    CUfunction kernel = cuda_kernel(cuda, device, sum_kernels_ptx, "vector_kernel", error);
    CUdeviceptr address = cuda_kernel_address((Region){stock->buffer, 0});
    Vector *const vector = &stock->vector;
    /* One element a thread writes the copies in order, so that the first are the first to leave the cache. */
    stock->is_written =
        kernel != NULL &&
        cuda_launch(cuda, device, 0, kernel, divide_up(stock->copies * vector->elements, WRITING_THREADS),
                    WRITING_THREADS,
                    (void *[]){&address, &stock->stride, &stock->copies, &vector->elements, &vector->type,
                               &vector->data},
                    error) &&
        cuda_wait(&cuda->driver, device, 0, error);
    return stock->is_written;
}

static bool fetch(const Trial *trial, uint64_t offset, uint64_t bytes, Error *error) {
    Cuda *const cuda = trial->launcher.cuda;
    return CU(cuMemcpyAsync, address_of(trial->bench, BUFFER_FETCHED) + offset,
              address_of(trial->bench, BUFFER_OUTPUTS) + offset, bytes, stream_of(&trial->launcher));
}

/* Whether the caller waits for each sum, and so times it on the host's clock. */
static bool is_waited_for(SumMethod method) {
    return method == SUM_ONE_PASS_WAIT || method == SUM_ONE_PASS_UPLOAD;
}

static bool fetches_its_own(SumMethod method) {
    return method == SUM_MEMCPY || is_waited_for(method);
}

/* Each call has outputs of its own, so that every one is checked. */
static bool enqueue_calls(void *context, Error *error) {
    Trial *const trial = context;
    const Launcher *const launcher = &trial->launcher;
    Cuda *const cuda = launcher->cuda;
    const SumMethod method = launcher->order.method;
    const uint64_t bytes = launcher_outputs(launcher) * sizeof(Total);
    const uint64_t upload_bytes = method == SUM_ONE_PASS_UPLOAD ? vector_bytes(launcher->order.vector) : 0;
    /* A caller who waits has the kernel write the sum straight to the host. */
    const bool is_direct = is_waited_for(method) && !cuda->driver.confidential;
    const CUdeviceptr outputs =
        cuda_kernel_address((Region){trial->bench->buffers[is_direct ? BUFFER_FETCHED : BUFFER_OUTPUTS], 0});
    bool ok = true;
    for (uint32_t call = 0; ok && call < trial->calls; call++) {
        const CUdeviceptr vector = cuda_kernel_address(stock_take(&trial->bench->stock));
        ok = (upload_bytes == 0 ||
              CU(cuMemcpyAsync, vector, cuda_engine_address(stock_take(&trial->bench->host_stock)),
                 upload_bytes, stream_of(launcher))) &&
             launcher_enqueue(launcher, vector, outputs + call * bytes, error) &&
             (!fetches_its_own(method) || is_direct || fetch(trial, call * bytes, bytes, error));
    }
    return ok;
}

/* The vector's place is poisoned too before an upload, which could otherwise be lost unseen. */
static bool poison(const Trial *trial, uint64_t output_bytes, Error *error) {
    Cuda *const cuda = trial->launcher.cuda;
    CUstream stream = stream_of(&trial->launcher);
    Stock peeked = trial->bench->stock;
    memset(trial->bench->buffers[BUFFER_FETCHED]->pieces[0], POISON_BYTE, output_bytes);
    return CU(cuMemsetD8Async, address_of(trial->bench, BUFFER_OUTPUTS), POISON_BYTE, output_bytes, stream) &&
           (trial->launcher.order.method != SUM_ONE_PASS_UPLOAD ||
            CU(cuMemsetD8Async, cuda_kernel_address(stock_take(&peeked)), POISON_BYTE, peeked.stride,
               stream)) &&
           CU(cuStreamSynchronize, stream);
}

static bool take_sample(Trial *trial, bool rehearsal, double *seconds, Error *error) {
    const Launcher *const launcher = &trial->launcher;
    Cuda *const cuda = launcher->cuda;
    const SumMethod method = launcher->order.method;
    const uint32_t outputs = launcher_outputs(launcher);
    const uint64_t output_bytes = (uint64_t)trial->calls * outputs * sizeof(Total);
    bool ok = poison(trial, output_bytes, error);
    if (is_waited_for(method)) {
        const double start = os_now();
        ok = ok && enqueue_calls(trial, error) && CU(cuStreamSynchronize, stream_of(launcher));
        *seconds = os_now() - start;
    } else {
        ok = ok && cuda_time_work(cuda, launcher->device, rehearsal, enqueue_calls, trial, seconds, error);
    }
    ok = ok && (fetches_its_own(method) ||
                (fetch(trial, 0, output_bytes, error) && CU(cuStreamSynchronize, stream_of(launcher))));
    const Total *parts = (const Total *)trial->bench->buffers[BUFFER_FETCHED]->pieces[0];
    for (uint32_t call = 0; ok && call < trial->calls; call++) {
        const double start = os_now();
        Total sum = {0};
        for (uint32_t i = 0; i < outputs; i++) {
            sum = total_add(launcher->order.vector.type, sum, *parts++);
        }
        *seconds += method == SUM_MEMCPY ? os_now() - start : 0;
        ok = audit_check(&trial->audit, sum, error);
    }
    return ok;
}

static bool stock_up(WorkerContext *worker, const Task *task, Bench *bench, Error *error) {
    Cuda *const cuda = (Cuda *)worker->driver;
    const Vector vector = task->sum.vector;
    if (!stock_prepare(&bench->stock, worker->driver, place_on_gpu(task->device), vector,
                       cuda->gpus[task->device].cache_bytes, error) ||
        !write_stock(cuda, task->device, &bench->stock, error)) {
        return false;
    }
    if (task->sum.method != SUM_ONE_PASS_UPLOAD) {
        return true;
    }
    /* One copy: a GPU reads the host's memory no faster for its being in the CPU's cache. */
    if (!stock_prepare(&bench->host_stock, worker->driver, place_pinned_for(task->device), vector, 0,
                       error)) {
        return false;
    }
    stock_write(&bench->host_stock, worker->host);
    return true;
}

bool sum_on_gpu(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    Cuda *const cuda = (Cuda *)worker->driver;
    const SumParams *const order = &task->sum;
    Trial trial = {.bench = find_bench(worker, task->device, error),
                   .audit = audit_begin(order),
                   .calls = is_waited_for(order->method)                     ? 1
                            : vector_bytes(order->vector) >= LONG_CALL_BYTES ? LONG_CALLS
                                                                             : CALLS_MAX};
    double seconds = 0;
    bool ok = trial.bench != NULL && stock_up(worker, task, trial.bench, error) &&
              launcher_begin(&trial.launcher, cuda, task->device, order,
                             address_of(trial.bench, BUFFER_SCRATCH), error) &&
              take_sample(&trial, true, &seconds, error);
    for (const double start = os_now(); ok && sum_wants_more(outcome, start);) {
        ok = take_sample(&trial, false, &seconds, error);
        outcome_add(outcome, seconds / trial.calls * GIGA);
    }
    if (ok) {
        audit_report(&trial.audit, outcome->facts);
        json_put_flag(outcome->facts, "cached",
                      stock_may_be_cached(&trial.bench->stock, cuda->gpus[task->device].cache_bytes));
        json_put_text(outcome->facts, "clock", is_waited_for(order->method) ? "host" : "device");
        json_put_integer(outcome->facts, "launch_blocks", trial.launcher.grid.blocks);
        json_put_integer(outcome->facts, "launch_threads", trial.launcher.grid.threads);
    }
    return ok;
}
