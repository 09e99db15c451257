/* The kernels that move data by the tensor memory accelerator (TMA) of Hopper and later. A block is one
 * thread, which only issues bulk copies. Like kernels.cu they are plain C, given a tma_intrinsics.h, and
 * pointers are multiples of TMA_UNIT_BYTES while lengths are free. */
#include "backend/cuda/tma_kernels.h"

#ifdef __CUDA__
#include "backend/cuda/tma_intrinsics.h"
#endif

/* A load takes microseconds. This is within the two seconds that display watchdogs allow. */
#define LOAD_TIMEOUT_NANOSECONDS 1500000000

/* Bulk copies are fastest from and to whole lines of shared memory. */
#define LINE_BYTES 128

typedef union {
    struct {
        uint8_t stages[TMA_STAGES][TMA_PIECE_BYTES];
        uint64_t barriers[TMA_STAGES];
    } used;
    uint8_t share[TMA_SHARED_BYTES];
} __attribute__((aligned(LINE_BYTES))) Pipeline;

/* The clock is read before the barrier, so that a block which was preempted does not give up. */
PATTERN_FUNCTION void wait_for_load(uint64_t *barrier, uint32_t parity) {
    if (barrier_try_wait(barrier, parity)) {
        return;
    }
    const uint64_t start = device_nanoseconds();
    for (uint64_t now = start; !barrier_try_wait(barrier, parity); now = device_nanoseconds()) {
        if (now > start + LOAD_TIMEOUT_NANOSECONDS) {
            fail_kernel();
        }
    }
}

typedef struct {
    uint64_t offset;
    uint32_t bytes; /* 0 past the block's last piece */
} Piece;

PATTERN_FUNCTION Piece nth_piece(uint32_t n, uint32_t pieces_each, uint64_t bytes) {
    const uint64_t index = (uint64_t)block_index() * pieces_each + n;
    const uint64_t offset = index * TMA_PIECE_BYTES;
    const uint64_t left = n < pieces_each && offset < bytes ? bytes - offset : 0;
    const Piece piece = {offset, left < TMA_PIECE_BYTES ? (uint32_t)left : TMA_PIECE_BYTES};
    return piece;
}

PATTERN_FUNCTION void load_piece(Pipeline *pipeline, uint32_t stage, const uint8_t *source, Piece piece) {
    if (piece.bytes > 0) {
        bulk_load(pipeline->used.stages[stage], source + piece.offset, piece.bytes,
                  &pipeline->used.barriers[stage]);
    }
}

/* The grid must cover `bytes` with `pieces_each` pieces for each block. */
KERNEL void tma_copy_kernel(uint8_t *destination, const uint8_t *source, uint64_t bytes,
                            uint32_t pieces_each) {
    static SHARED Pipeline pipeline;
    const uint64_t whole = bytes / TMA_UNIT_BYTES * TMA_UNIT_BYTES;
    for (uint32_t stage = 0; stage < TMA_STAGES; stage++) {
        barrier_init(&pipeline.used.barriers[stage]);
    }
    fence_for_bulk_copies();
    for (uint32_t stage = 0; stage < TMA_STAGES; stage++) {
        load_piece(&pipeline, stage, source, nth_piece(stage, pieces_each, whole));
    }
    for (uint32_t n = 0; nth_piece(n, pieces_each, whole).bytes > 0; n++) {
        const uint32_t stage = n % TMA_STAGES;
        const Piece piece = nth_piece(n, pieces_each, whole);
        const Piece next = nth_piece(n + TMA_STAGES, pieces_each, whole);
        wait_for_load(&pipeline.used.barriers[stage], n / TMA_STAGES % 2);
        bulk_store(destination + piece.offset, pipeline.used.stages[stage], piece.bytes);
        if (next.bytes > 0) {
            wait_for_stages();
            load_piece(&pipeline, stage, source, next);
        }
    }
    for (uint64_t i = whole; block_index() == 0 && i < bytes; i++) {
        destination[i] = source[i];
    }
    /* Shared memory passes to the next block when this one ends. */
    wait_for_stages();
}

/* As chase_kernel, with each load a bulk copy of the smallest size. */
KERNEL void tma_chase_kernel(const uint8_t *ring, uint64_t ring_bytes, uint64_t start, uint32_t steps,
                             uint32_t seed, uint32_t block, VerifyResult *result) {
    static SHARED uint32_t words[TMA_UNIT_BYTES / sizeof(uint32_t)] __attribute__((aligned(LINE_BYTES)));
    static SHARED uint64_t barrier;
    if (block_index() != block) {
        return;
    }
    barrier_init(&barrier);
    fence_for_bulk_copies();
    const uint64_t mask = (ring_bytes - 1) & ~(uint64_t)(TMA_CHASE_STRIDE_BYTES - 1);
    uint64_t at = start & mask;
    for (uint32_t step = 0; step < steps; step++) {
        bulk_load(words, ring + at, TMA_UNIT_BYTES, &barrier);
        wait_for_load(&barrier, step % 2);
        const uint32_t difference = words[0] ^ pattern_word(at, seed);
        if (difference != 0) {
            result->bad_words++;
            result->first_bad_negated = ~at > result->first_bad_negated ? ~at : result->first_bad_negated;
        }
        at = (at + TMA_CHASE_STRIDE_BYTES + difference) & mask;
    }
    result->checked_bytes += (uint64_t)steps * sizeof(uint32_t);
}
