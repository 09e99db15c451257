/* One collective as a rank sees it: its size, where its buffers lie, and what they hold. */
#pragma once

#include "backend/cuda/nccl_abi.h"
#include "bench/collective/data.h"
#include "model/collective_result.h"

typedef struct {
    const char *name; /* as in nccl-tests */
    uint32_t width, mantissa_bits;
} ElementType;

/* By ncclDataType_t. */
#define ELEMENT_TYPE_COUNT (ncclFloat8e5m2 + 1)
extern const ElementType element_types[ELEMENT_TYPE_COUNT];
extern const char *const reduce_operation_names[REDUCE_NONE + 1];

typedef struct {
    Collective collective;
    uint32_t type; /* an ncclDataType_t */
    ReduceOperation reduction;
    uint32_t root;
    uint64_t count; /* of elements; in a collective that has parts, of one part */
    bool in_place;
} CollectiveOperation;

extern const FieldTable collective_operation_fields;

/* The count for a size. A part is rounded down to 16 bytes, as nccl-tests does, so this may be 0. */
uint64_t operation_count_for(const CollectiveOperation *operation, uint64_t bytes, uint32_t ranks);
/* Its size: that of the larger of its two buffers. */
uint64_t operation_bytes(const CollectiveOperation *operation, uint32_t ranks);

typedef struct {
    CollectiveData input, output;         /* either has no parts where the rank has none */
    uint64_t input_offset, output_offset; /* in place, from the start of the one buffer */
} RankData;

RankData operation_data(const CollectiveOperation *operation, uint32_t rank, uint32_t ranks, uint32_t seed);
