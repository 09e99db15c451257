/* Loading the TMA kernels, which only a run that asks for them pays for, and launching a copy. */
#include "backend/cuda/cuda.h"
#include "backend/cuda/tma_kernels.h"
#include "model/cuda_facts.h"

/* One block on each multiprocessor has more in flight than any host link needs. */
#define HOST_LINK_BLOCKS_PER_MULTIPROCESSOR 1

_Static_assert(TMA_SHARED_BYTES >= TMA_STAGES * (TMA_PIECE_BYTES + sizeof(uint64_t)),
               "a block's stages must fit its share of shared memory");

extern const unsigned char tma_sm90_ptx[];

bool cuda_load_tma(Cuda *cuda, Ordinal device, Error *error) {
    CudaGpu *const gpu = &cuda->gpus[device];
    if (gpu->architecture < 10 * TMA_FIRST_MAJOR) {
        return FAIL(error, CAUSE_UNSUPPORTED, "TMA needs compute capability %d.0, and this GPU has %u.%u",
                    TMA_FIRST_MAJOR, gpu->architecture / 10, gpu->architecture % 10);
    }
    if (gpu->tma_copy == NULL) {
        gpu->tma_copy = cuda_kernel(cuda, device, tma_sm90_ptx, "tma_copy_kernel", error);
    }
    if (gpu->tma_copy != NULL && gpu->tma_chase == NULL) {
        gpu->tma_chase = cuda_kernel(cuda, device, tma_sm90_ptx, "tma_chase_kernel", error);
    }
    if (gpu->tma_chase == NULL && error->code == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        error_set(error, CAUSE_UNSUPPORTED, "TMA needs a driver for CUDA 12.0 or later");
    }
    return gpu->tma_chase != NULL;
}

/* As with the plain kernel, copies that run together each get a share of the GPU, and loop. */
static uint64_t pieces_for_each_block(const CudaGpu *gpu, const Transfer *transfer, uint64_t pieces) {
    const bool on_host_link = transfer_touches_host(transfer);
    if (transfer->concurrent <= 1 && !on_host_link) {
        return TMA_PIECES_PER_BLOCK;
    }
    uint32_t blocks = gpu->multiprocessors * TMA_BLOCKS_PER_MULTIPROCESSOR / MAX(transfer->concurrent, 1);
    if (on_host_link) {
        blocks = MIN(blocks, gpu->multiprocessors * HOST_LINK_BLOCKS_PER_MULTIPROCESSOR);
    }
    return divide_up(pieces, MAX(blocks, 1));
}

bool cuda_enqueue_tma_copy(Cuda *cuda, const Transfer *transfer, uint32_t lane, uint64_t offset,
                           Error *error) {
    const CudaGpu *const gpu = &cuda->gpus[transfer->device];
    CUdeviceptr from = cuda_kernel_address(transfer->source) + offset;
    CUdeviceptr to = cuda_kernel_address(transfer->destination) + offset;
    uint64_t bytes = transfer->layout.bytes;
    const uint64_t pieces = MAX(divide_up(bytes, TMA_PIECE_BYTES), 1);
    uint32_t each = (uint32_t)pieces_for_each_block(gpu, transfer, pieces);
    return cuda_launch(cuda, transfer->device, lane, gpu->tma_copy, divide_up(pieces, each), 1,
                       (void *[]){&to, &from, &bytes, &each}, error);
}
