/* Putting one copy or one kernel on a stream, and choosing a kernel's grid. */
#include "backend/cuda/cuda.h"
#include "backend/cuda/tma_kernels.h"

/* Measured on Hopper. Small blocks retire and refill sooner, but a fill is over so quickly that blocks of
 * 128 cannot be launched fast enough. */
#define COPY_BLOCK_THREADS 128
#define BLOCK_THREADS 256
/* Threads that keep a host link full, with 16 bytes in flight each. */
#define HOST_LINK_THREADS_PER_MULTIPROCESSOR 256
#define GRID_MAX_BLOCKS 0x7FFFFFFF

bool cuda_launch(Cuda *cuda, Ordinal device, uint32_t lane, CUfunction kernel, uint64_t blocks,
                 uint32_t threads, void **arguments, Error *error) {
    return CU(cuLaunchKernel, kernel, (unsigned int)CLAMP(blocks, 1, GRID_MAX_BLOCKS), 1, 1, threads, 1, 1, 0,
              cuda->gpus[device].lanes[lane].stream, arguments, NULL);
}

/* The number of blocks. A kernel is quickest when each thread takes one step, as the hardware then balances
 * the load. Such a grid fills the GPU, so kernels that run together each get a share and loop. */
static uint64_t grid_for(const CudaGpu *gpu, const Transfer *transfer, uint32_t threads, uint32_t loads) {
    const uint64_t one_step_each =
        divide_up(transfer->layout.bytes, (uint64_t)threads * loads * PATTERN_BLOCK_BYTES);
    if (transfer->thread_limit > 0) {
        return MIN(one_step_each, transfer->thread_limit / threads);
    }
    if (transfer->concurrent <= 1 && !transfer_touches_host(transfer)) {
        return one_step_each;
    }
    uint32_t resident = gpu->threads_per_multiprocessor / MAX(transfer->concurrent, 1);
    if (transfer_touches_host(transfer)) {
        resident = MIN(resident, HOST_LINK_THREADS_PER_MULTIPROCESSOR);
    }
    return MIN(one_step_each, (uint64_t)gpu->multiprocessors * resident / threads);
}

static bool enqueue_engine_copy(Cuda *cuda, const Transfer *transfer, CUstream stream, uint64_t offset,
                                Error *error) {
    const CUdeviceptr from = cuda_engine_address(transfer->source) + offset;
    const CUdeviceptr to = cuda_engine_address(transfer->destination) + offset;
    if (transfer_peer(transfer) == NO_ORDINAL) {
        return CU(cuMemcpyAsync, to, from, transfer->layout.bytes, stream);
    }
    return CU(cuMemcpyPeerAsync, to, cuda->gpus[transfer->destination.buffer->place.device].context, from,
              cuda->gpus[transfer->source.buffer->place.device].context, transfer->layout.bytes, stream);
}

bool cuda_enqueue(Cuda *cuda, const Transfer *transfer, uint32_t lane, uint64_t offset, Pattern pattern,
                  Error *error) {
    const Ordinal device = transfer->device;
    CudaGpu *const gpu = &cuda->gpus[device];
    if (transfer->method == METHOD_ENGINE) {
        return enqueue_engine_copy(cuda, transfer, gpu->lanes[lane].stream, offset, error);
    }
    const bool by_tma = transfer->method == METHOD_TMA;
    if (by_tma && transfer->action == ACTION_COPY) {
        return cuda_enqueue_tma_copy(cuda, transfer, lane, offset, error);
    }
    CUdeviceptr from = cuda_kernel_address(transfer->source) + offset;
    CUdeviceptr to = cuda_kernel_address(transfer->destination) + offset;
    CUdeviceptr result = gpu->lanes[lane].result;
    uint64_t bytes = transfer->layout.bytes;
    uint64_t position = pattern.position + offset;
    switch (transfer->action) {
    case ACTION_COPY:
        return cuda_launch(cuda, device, lane, gpu->kernels[KERNEL_COPY],
                           grid_for(gpu, transfer, COPY_BLOCK_THREADS, 1), COPY_BLOCK_THREADS,
                           (void *[]){&to, &from, &bytes}, error);
    case ACTION_WRITE:
        return cuda_launch(cuda, device, lane, gpu->kernels[KERNEL_FILL],
                           grid_for(gpu, transfer, BLOCK_THREADS, 1), BLOCK_THREADS,
                           (void *[]){&to, &position, &bytes, &pattern.seed, &pattern.flip}, error);
    case ACTION_READ:
        return cuda_launch(cuda, device, lane, gpu->kernels[KERNEL_CHECK],
                           grid_for(gpu, transfer, BLOCK_THREADS, CHECK_LOADS_IN_FLIGHT), BLOCK_THREADS,
                           (void *[]){&from, &position, &bytes, &pattern.seed, &result}, error);
    case ACTION_CHASE:
        break;
    }
    /* Multiprocessors differ in distance from the link, so they take turns. A prime step spreads them. */
    gpu->next_chase_block += 37;
    uint32_t block = gpu->next_chase_block % gpu->multiprocessors;
    uint32_t steps = CHASE_STEPS;
    uint64_t start = (uint64_t)gpu->next_chase_block * CHASE_STEPS *
                     (by_tma ? TMA_CHASE_STRIDE_BYTES : CHASE_STRIDE_BYTES);
    return cuda_launch(cuda, device, lane, by_tma ? gpu->tma_chase : gpu->kernels[KERNEL_CHASE],
                       gpu->multiprocessors, 1,
                       (void *[]){&from, &bytes, &start, &steps, &pattern.seed, &block, &result}, error);
}
