/* The result of a transfer: the rate of a path, or one of its latencies. */
#pragma once

#include "model/path.h"
#include "model/result.h"

#define NO_MEMORY_TYPE (-1)

/* How a backend carried out a transfer. */
typedef struct {
    bool host_clock;
    char queue[12];
    char through[20]; /* a layer between the API and the driver, or the memory of a staged copy */
    int32_t source_type, destination_type; /* Vulkan memory types, or NO_MEMORY_TYPE */
    uint32_t threads;                      /* CPU threads that moved the data, or 0 */
    char instructions[12];
    int32_t landed_node; /* where the host pages are, or NO_NODE */
} TransferDetails;

extern const FieldTable transfer_details_fields;

TransferDetails transfer_details_blank(void);

typedef struct TransferResult TransferResult;
struct TransferResult {
    Result base;
    Path path;
    TransferDetails details;
    bool verified;
    bool cached;     /* small enough that a cache may have served it */
    uint32_t copies; /* in each sample */
    double limit;
    uint32_t group; /* from 1, shared by flows that ran together, which are neighbours in the report */
    double total;   /* of the group */
    TransferResult *next_on_path; /* the report's next transfer with the same `from` and `to` */
};

/* Both kinds use TransferResult. */
extern const ResultKind transfer_kind, transfer_latency_kind;

/* NULL for a result of another kind. */
static inline TransferResult *as_transfer(const Result *result) {
    return result->kind->fields == transfer_kind.fields ? (TransferResult *)result : NULL;
}

/* Whether the host pages are known to lie on another node than was asked for. */
static inline bool transfer_is_misplaced(const TransferResult *transfer) {
    return transfer->path.flow.numa_node != NO_NODE && transfer->details.landed_node != NO_NODE &&
           transfer->details.landed_node != transfer->path.flow.numa_node;
}
