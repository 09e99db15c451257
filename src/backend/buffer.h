/* Buffers, and the parts of them that a transfer uses. */
#pragma once

#include "backend/pattern.h"
#include "model/path.h"

/* Slots start on a page, as most real buffers do. */
#define SLOT_ALIGNMENT (4 * KIB)
/* All that aliased memory holds. It fits the part of any CPU's cache that devices write to. */
#define ALIASED_PIECE_BYTES (64 * KIB)

typedef struct {
    Ordinal device; /* the GPU that holds the memory or, on the host, will use it; NO_ORDINAL for none */
    bool on_host;
    Memory memory; /* on the host: anything but pipelined */
    int32_t node;  /* the NUMA node that is asked for, or NO_NODE */
    bool is_exact; /* in GPU memory: it needs nothing past its end, since it is never timed as a copy */
} Place;

static inline Place place_on_gpu(Ordinal device) {
    return (Place){.device = device, .memory = MEMORY_PINNED, .node = NO_NODE};
}

static inline Place place_pinned_for(Ordinal device) {
    return (Place){.device = device, .on_host = true, .memory = MEMORY_PINNED, .node = NO_NODE};
}

static inline Place place_pageable_for(Ordinal device) {
    return (Place){.device = device, .on_host = true, .memory = MEMORY_PAGEABLE, .node = NO_NODE};
}

static inline bool place_is_pageable(Place place) {
    return place.on_host && place.memory == MEMORY_PAGEABLE;
}

/* A backend's own buffer type starts with this. */
typedef struct {
    Place place;
    uint64_t bytes;
    uint8_t **pieces; /* where the CPU finds a host buffer; each piece is piece_bytes long */
    uint64_t piece_bytes;
    uint32_t piece_count; /* set by buffer_in_pieces */
    int32_t landed_node;  /* the NUMA node that the pages are on, or NO_NODE */
    bool is_pinned;       /* a pageable buffer that a backend has since pinned for all its devices */
} Buffer;

/* For an API that limits the size of an allocation. The caller frees `pieces`. */
static inline Buffer buffer_in_pieces(Place place, uint64_t bytes, uint64_t piece_bytes) {
    const uint32_t count = (uint32_t)divide_up(bytes, piece_bytes);
    return (Buffer){place, round_up(bytes, SLOT_ALIGNMENT), allocate(count, sizeof(uint8_t *)), piece_bytes,
                    .piece_count = count};
}

typedef struct {
    Buffer *buffer;
    uint64_t offset;
} Region;

/* Copy i of a sample uses slot i % slots, so that copies need not overwrite each other before the check. */
typedef struct {
    uint64_t bytes; /* of one copy */
    uint32_t slots;
} Layout;

static inline uint64_t layout_offset(Layout layout, uint32_t copy) {
    return round_up(layout.bytes, SLOT_ALIGNMENT) * (copy % layout.slots);
}

static inline uint64_t layout_span(Layout layout) {
    return layout_offset(layout, layout.slots - 1) + layout.bytes;
}

/* The same bytes as one slot, if there are no gaps between them. */
static inline Layout layout_joined(Layout layout) {
    return layout.bytes % SLOT_ALIGNMENT == 0 ? (Layout){layout_span(layout), 1} : layout;
}

static inline Region region_at(Region region, uint64_t offset) {
    return (Region){region.buffer, region.offset + offset};
}

/* The piece in which a region starts. Makes its offset count from there, and shortens `bytes` to that piece.
 */
static inline size_t region_enter_piece(Region *region, uint64_t *bytes) {
    const size_t piece = region->offset / region->buffer->piece_bytes;
    region->offset %= region->buffer->piece_bytes;
    *bytes = MIN(*bytes, region->buffer->piece_bytes - region->offset);
    return piece;
}

/* The CPU's address of a host region. Shortens `bytes` to what lies in one piece. */
static inline uint8_t *region_pointer(Region region, uint64_t *bytes) {
    const size_t piece = region_enter_piece(&region, bytes);
    return region.buffer->pieces[piece] + region.offset;
}

/* Which data a region holds. */
typedef struct {
    uint32_t seed;
    uint32_t flip;     /* 0, or PATTERN_POISON */
    uint64_t position; /* of the region's first byte */
} Pattern;

static inline void verify_result_add(VerifyResult *sum, const VerifyResult *part) {
    sum->checked_bytes += part->checked_bytes;
    sum->bad_words += part->bad_words;
    sum->first_bad_negated = MAX(sum->first_bad_negated, part->first_bad_negated);
}
