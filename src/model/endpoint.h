/* A place that data comes from or goes to, and that a result or a finding can name. */
#pragma once

#include "util/text.h"

/* Room for 16 GPUs of 7 MIG slices each. */
#define DEVICE_MAX 128

typedef enum { ENDPOINT_NONE, ENDPOINT_HOST, ENDPOINT_GPU } EndpointKind;

typedef struct {
    EndpointKind kind;
    uint32_t index; /* of a GPU, in the report's devices */
} Endpoint;

#define NO_ENDPOINT ((Endpoint){ENDPOINT_NONE, 0})
#define HOST ((Endpoint){ENDPOINT_HOST, 0})

static inline Endpoint gpu_endpoint(size_t index) {
    return (Endpoint){ENDPOINT_GPU, (uint32_t)index};
}

static inline bool is_gpu(Endpoint endpoint) {
    return endpoint.kind == ENDPOINT_GPU;
}

static inline bool is_host(Endpoint endpoint) {
    return endpoint.kind == ENDPOINT_HOST;
}

/* Orders the host before the GPUs. */
static inline int endpoint_compare(Endpoint a, Endpoint b) {
    return a.kind != b.kind ? (int)a.kind - (int)b.kind : (int)a.index - (int)b.index;
}

static inline bool same_endpoint(Endpoint a, Endpoint b) {
    return endpoint_compare(a, b) == 0;
}

/* Loops over the host and then `gpu_count` GPUs. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_HOST_AND_GPUS(endpoint, gpu_count)                                                               \
    for (Endpoint endpoint = HOST; is_host(endpoint) || endpoint.index < (gpu_count);                        \
         endpoint = gpu_endpoint(endpoint.index + is_gpu(endpoint)))
/* NOLINTEND(bugprone-macro-parentheses) */

/* "host" or "gpu3"; empty for NO_ENDPOINT. */
Label endpoint_name(Endpoint endpoint);
/* NO_ENDPOINT unless `name` is that of the host or of one of `gpu_count` GPUs. */
Endpoint endpoint_named(const char *name, size_t gpu_count);
