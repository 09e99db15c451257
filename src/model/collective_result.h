/* One size of a collective operation over several GPUs. The figure is its bus bandwidth. */
#pragma once

#include "model/result.h"
#include "model/tool_output.h"

/* A smaller collective is bound by latency, and its rate varies widely. */
#define COLLECTIVE_STEADY_BYTES (128 * MIB)

typedef enum {
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_REDUCE,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_SEND_RECEIVE,
    COLLECTIVE_COUNT
} Collective;
extern const char *const collective_names[COLLECTIVE_COUNT];

static inline bool collective_reduces(Collective collective) {
    return collective == COLLECTIVE_ALL_REDUCE || collective == COLLECTIVE_REDUCE_SCATTER ||
           collective == COLLECTIVE_REDUCE;
}

static inline bool collective_has_root(Collective collective) {
    return collective == COLLECTIVE_BROADCAST || collective == COLLECTIVE_REDUCE;
}

/* Whether its size is divided into a part for each rank. */
static inline bool collective_has_parts(Collective collective) {
    return collective == COLLECTIVE_ALL_GATHER || collective == COLLECTIVE_REDUCE_SCATTER ||
           collective == COLLECTIVE_ALL_TO_ALL;
}

/* Bus bandwidth over algorithm bandwidth: the bytes that cross each rank's link for each byte of the size. */
double collective_bus_factor(Collective collective, uint32_t ranks);

typedef struct {
    Result base;
    const char *name;      /* such as "all-reduce" */
    const char *data_type; /* with its operation, as in "float sum" */
    uint32_t ranks, hosts; /* 0 if unknown */
    uint64_t bytes;
    const char *gpu_name; /* of the first rank */
    double algorithm_bandwidth;
    double seconds;         /* of one operation */
    double latency_seconds; /* the same for the smallest size that this collective can have */
    bool verified;
    FileLine source;
} CollectiveResult;

extern const ResultKind collective_kind;

static inline CollectiveResult *as_collective(const Result *result) {
    return result != NULL && result->kind == &collective_kind ? (CollectiveResult *)result : NULL;
}
