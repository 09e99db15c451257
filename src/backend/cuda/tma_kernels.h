/* What the TMA kernels and the code that launches them agree on: the shape of a copy, and of a chase. */
#pragma once

#include "backend/pattern.h"

/* What one bulk instruction moves. On an H200, short-lived blocks of small pieces reach 89% of the memory's
 * limit, a resident grid 84%, and pieces of 32 KiB 81%. Cache hints gain under 0.1%. */
#define TMA_PIECE_BYTES 2048
/* The pieces that a block has in flight, so that one is loading while another is stored. */
#define TMA_STAGES 2
/* Together these keep 40 KiB in flight on a multiprocessor. Both more and less are slower. */
#define TMA_BLOCKS_PER_MULTIPROCESSOR 10
/* Short-lived blocks let the hardware balance the load. */
#define TMA_PIECES_PER_BLOCK 2

/* A block takes its whole share of Hopper's 228 KiB, less the 1 KiB that the system keeps for each, so that
 * no more blocks are resident than are meant to be. */
#define TMA_SHARED_BYTES ((228 / TMA_BLOCKS_PER_MULTIPROCESSOR - 1) * 1024)

/* Bulk copies need addresses and sizes that are multiples of this. */
#define TMA_UNIT_BYTES 16
/* As in nvbandwidth, whose figures these are compared with. */
#define TMA_CHASE_STRIDE_BYTES 256
