/* The rate of RDMA transfers of one size through one port. */
#pragma once

#include "model/result.h"
#include "model/tool_output.h"

/* From this size on, a sound port is at its full rate. */
#define RDMA_LARGE_BYTES (64 * KIB)

typedef struct {
    Result base;
    const char *name; /* "write", "read", "send" or "atomic" */
    const char *nic;  /* the port's id */
    bool both_ways;   /* the figure is then half of the total */
    uint64_t bytes;
    FileLine source;
} RdmaResult;

extern const ResultKind rdma_kind;

static inline RdmaResult *as_rdma(const Result *result) {
    return result != NULL && result->kind == &rdma_kind ? (RdmaResult *)result : NULL;
}
