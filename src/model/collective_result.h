/* One size of a collective operation over several GPUs. The figure is its bus bandwidth. */
#pragma once

#include "model/result.h"
#include "model/tool_output.h"

typedef struct {
    Result base;
    const char *name;      /* such as "all-reduce" */
    const char *data_type; /* with its operation, as in "float sum" */
    uint32_t ranks, hosts; /* 0 if unknown */
    uint64_t bytes;
    const char *gpu_name; /* of the first rank */
    double algorithm_bandwidth;
    bool verified;
    FileLine source;
} CollectiveResult;

extern const ResultKind collective_kind;

static inline CollectiveResult *as_collective(const Result *result) {
    return result != NULL && result->kind == &collective_kind ? (CollectiveResult *)result : NULL;
}
