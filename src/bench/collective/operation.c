#include "bench/collective/operation.h"

/* nccl-tests rounds each rank's part down to this, so a size means the same in both. */
#define PART_ALIGNMENT 16
/* Keeps all arithmetic within 32 bits. */
#define LIMIT_MAX_BITS 30

const ElementType element_types[ELEMENT_TYPE_COUNT] = {
    [ncclInt8] = {"int8", 1, 0},         [ncclUint8] = {"uint8", 1, 0},
    [ncclInt32] = {"int32", 4, 0},       [ncclUint32] = {"uint32", 4, 0},
    [ncclInt64] = {"int64", 8, 0},       [ncclUint64] = {"uint64", 8, 0},
    [ncclFloat16] = {"half", 2, 10},     [ncclFloat32] = {"float", 4, 23},
    [ncclFloat64] = {"double", 8, 52},   [ncclBfloat16] = {"bfloat16", 2, 7},
    [ncclFloat8e4m3] = {"f8e4m3", 1, 3}, [ncclFloat8e5m2] = {"f8e5m2", 1, 2}};

const char *const reduce_operation_names[REDUCE_NONE + 1] = {"sum", "prod", "max", "min", "none"};

#define RECORD CollectiveOperation
FIELD_TABLE(collective_operation_fields, "collective_operation",
    {FIELD(collective), CHOICES(collective_names)},
    {FIELD(type)},
    {FIELD(reduction), CHOICES(reduce_operation_names)},
    {FIELD(root)},
    {FIELD(count)},
    {FIELD(in_place)});

uint64_t operation_count_for(const CollectiveOperation *operation, uint64_t bytes, uint32_t ranks) {
    const uint64_t part =
        collective_has_parts(operation->collective) ? bytes / ranks / PART_ALIGNMENT * PART_ALIGNMENT : bytes;
    return part / element_types[operation->type].width;
}

uint64_t operation_bytes(const CollectiveOperation *operation, uint32_t ranks) {
    return operation->count * element_types[operation->type].width *
           (collective_has_parts(operation->collective) ? ranks : 1);
}

RankData operation_data(const CollectiveOperation *operation, uint32_t rank, uint32_t ranks, uint32_t seed) {
    const ElementType *const type = &element_types[operation->type];
    const uint64_t count = operation->count;
    const bool is_float = type->mantissa_bits > 0;
    const uint32_t exact_bits = is_float ? type->mantissa_bits + 1 : 8 * type->width - 1;
    const CollectiveData own = {.part_elements = count,
                                .parts = 1,
                                .part_stride = count,
                                .reduction = collective_reduces(operation->collective) ? operation->reduction
                                                                                       : REDUCE_NONE,
                                .rank = rank,
                                .ranks = ranks,
                                .seed = seed,
                                .width = type->width,
                                .limit = BIT(MIN(exact_bits, LIMIT_MAX_BITS)) - 1,
                                .mantissa_bits = type->mantissa_bits,
                                .bias = is_float ? BIT(8 * type->width - type->mantissa_bits - 2) - 1 : 0};
    RankData data = {own, own, 0, 0};
    data.output.rank = ALL_RANKS;
    switch (operation->collective) {
    case COLLECTIVE_ALL_GATHER:
        data.input.first = rank * count;
        data.input_offset = rank * count * type->width;
        data.output.parts = ranks;
        break;
    case COLLECTIVE_REDUCE_SCATTER:
        data.input.parts = ranks;
        data.output.first = rank * count;
        data.output_offset = rank * count * type->width;
        break;
    case COLLECTIVE_BROADCAST:
        data.input.parts = rank == operation->root;
        break;
    case COLLECTIVE_REDUCE:
        data.output.parts = rank == operation->root;
        break;
    case COLLECTIVE_ALL_TO_ALL:
        data.input.parts = data.output.parts = ranks;
        data.input.first = count * ranks * rank;
        data.output.first = count * rank;
        data.output.part_stride = count * ranks;
        break;
    case COLLECTIVE_SEND_RECEIVE:
        data.input.first = count * rank;
        data.output.first = count * ((rank + ranks - 1) % ranks);
        break;
    default:
        break;
    }
    return data;
}
