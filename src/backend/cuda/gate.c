/* The gate: a kernel that holds a stream until all its work is queued, so that queueing is not timed. */
#include "backend/cuda/cuda.h"

#include <stdatomic.h>

/* The gate is given up after this many timeouts in a row, as under a debugger, where launches block. */
#define GATE_EXPIRIES_MAX 2
/* Queueing takes milliseconds; display watchdogs allow two seconds. */
#define GATE_TIMEOUT_NANOSECONDS 250000000

bool cuda_make_gate(Cuda *cuda, Ordinal device, Error *error) {
    if (cuda->gate != NULL || cuda->driver.confidential) {
        return true;
    }
    cuda->gate = cuda_allocate(&cuda->driver, place_pinned_for(device), sizeof(Gate), error);
    return cuda->gate != NULL;
}

bool cuda_has_gate(const Cuda *cuda, Ordinal device) {
    return cuda->gate != NULL && cuda->gate_expiries < GATE_EXPIRIES_MAX &&
           cuda->gpus[device].no_kernels.cause == CAUSE_NONE;
}

bool cuda_enqueue_gate(Cuda *cuda, Ordinal device, Error *error) {
    CUdeviceptr gate = cuda_kernel_address((Region){cuda->gate, 0});
    uint64_t timeout = GATE_TIMEOUT_NANOSECONDS;
    return cuda_launch(cuda, device, 0, cuda->gpus[device].kernels[KERNEL_GATE], 1, 1,
                       (void *[]){&gate, &timeout}, error);
}

void cuda_set_gate(const Cuda *cuda, bool open) {
    volatile Gate *const gate = (Gate *)cuda->gate->pieces[0];
    if (!open) {
        gate->expired = 0;
    }
    gate->open = open;
    atomic_thread_fence(memory_order_seq_cst);
}

bool cuda_gate_held(Cuda *cuda) {
    const bool held = ((volatile Gate *)cuda->gate->pieces[0])->expired == 0;
    cuda->gate_expiries = held ? 0 : cuda->gate_expiries + 1;
    return held;
}

static bool time_once(Cuda *cuda, Ordinal device, bool gated, CudaWork enqueue, void *context,
                      double *seconds, Error *error) {
    const CudaLane *const lane = cuda_enter(cuda, device, 0, error);
    if (gated) {
        cuda_set_gate(cuda, false);
    }
    bool ok = lane != NULL && (!gated || cuda_enqueue_gate(cuda, device, error)) &&
              CU(cuEventRecord, lane->start, lane->stream) && enqueue(context, error) &&
              CU(cuEventRecord, lane->marks[0], lane->stream);
    if (gated) {
        cuda_set_gate(cuda, true);
    }
    float milliseconds = 0;
    ok = ok && CU(cuStreamSynchronize, lane->stream) &&
         CU(cuEventElapsedTime, &milliseconds, lane->start, lane->marks[0]);
    *seconds = milliseconds / 1e3;
    return ok;
}

bool cuda_time_work(Cuda *cuda, Ordinal device, bool warm_up, CudaWork enqueue, void *context,
                    double *seconds, Error *error) {
    bool ok = cuda_make_gate(cuda, device, error);
    while (ok && !warm_up && cuda_has_gate(cuda, device)) {
        ok = time_once(cuda, device, true, enqueue, context, seconds, error);
        if (ok && cuda_gate_held(cuda)) {
            return true;
        }
    }
    return ok && time_once(cuda, device, false, enqueue, context, seconds, error);
}
