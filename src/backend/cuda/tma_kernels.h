/* What the TMA kernels and the code that launches them agree on: the shape of a copy, and of a chase. */
#pragma once

#include "backend/pattern.h"

/* What one bulk instruction moves. Its cost is hidden from a few KiB on. */
#define TMA_PIECE_BYTES 4096
/* The pieces that a block has in flight, so that one is loading while another is stored. */
#define TMA_STAGES 2
/* Together these keep 64 KiB in flight on a multiprocessor, twice what covers the memory's latency. */
#define TMA_BLOCKS_PER_MULTIPROCESSOR 8
/* Short-lived blocks let the hardware balance the load. With 0, one resident grid does the whole copy. */
#define TMA_PIECES_PER_BLOCK 2
/* Whether a block's pieces are a grid apart. Side by side, short-lived blocks cross memory in order. */
#define TMA_INTERLEAVED 0
/* Whether L2 is told to evict the data first. Without the hint it is treated like a kernel's. */
#define TMA_LOADS_EVICT_FIRST 0
#define TMA_STORES_EVICT_FIRST 0

/* A block takes its whole share of Hopper's 228 KiB, less the 1 KiB that the system keeps for each, so that
 * no more blocks are resident than are meant to be. It cannot declare over 48 KiB, so four always fit. */
#define TMA_SHARED_BYTES                                                                                     \
    ((TMA_BLOCKS_PER_MULTIPROCESSOR < 5 ? 48 : 228 / TMA_BLOCKS_PER_MULTIPROCESSOR - 1) * 1024)

/* Bulk copies need addresses and sizes that are multiples of this. */
#define TMA_UNIT_BYTES 16
/* As in nvbandwidth, whose figures these are compared with. */
#define TMA_CHASE_STRIDE_BYTES 256
