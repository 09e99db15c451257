/* What was measured: the identity of a result. Each enum has a table of the names that reports use. */
#pragma once

#include "util/util.h"

/* The GPU APIs come first. */
typedef enum { API_CUDA, API_VULKAN, API_D3D12, API_CPU, API_COUNT } Api;
typedef enum { METHOD_ENGINE, METHOD_KERNEL, METHOD_COUNT } Method;
typedef enum { MEMORY_PINNED, MEMORY_PAGEABLE, MEMORY_PIPELINED, MEMORY_WRITE_COMBINED, MEMORY_COUNT } Memory;
typedef enum { OPERATION_COPY, OPERATION_READ, OPERATION_WRITE, OPERATION_COUNT } Operation;
typedef enum { ROUTE_DIRECT, ROUTE_STAGED, ROUTE_COUNT } Route;

typedef enum {
    TRAFFIC_ALONE,
    TRAFFIC_DUPLEX,
    TRAFFIC_ALL, /* every GPU from, or to, the host; every core of the CPU */
    TRAFFIC_ALL_DUPLEX,
    TRAFFIC_ALL_TO_ONE,
    TRAFFIC_ONE_TO_ALL,
    TRAFFIC_PAIRS,
    TRAFFIC_COUNT
} Traffic;

/* The figure taken of a path: a rate, or one of the latencies. */
typedef enum { METRIC_RATE, METRIC_COPY_TIME, METRIC_QUEUE_TIME, METRIC_CHASE_TIME, METRIC_COUNT } Metric;

extern const char *const api_names[API_COUNT];
extern const char *const api_titles[API_COUNT];
extern const char *const method_names[METHOD_COUNT];
extern const char *const memory_names[MEMORY_COUNT];
extern const char *const operation_names[OPERATION_COUNT];
extern const char *const route_names[ROUTE_COUNT];
extern const char *const traffic_names[TRAFFIC_COUNT];
extern const char *const metric_names[METRIC_COUNT];

/* A GPU's number, or HOST. */
typedef int32_t End;
#define HOST (-1)
#define NO_NODE (-1)
#define NODE_MAX 256

/* One stream of data. */
typedef struct {
    End from, to;
    End initiator; /* whose engine or kernel moves it */
    Route route;
    int32_t numa_node; /* of the host memory, or NO_NODE */
} Flow;

/* What the flows that run together have in common. */
typedef struct {
    Api api;
    Metric figure;
    Method method;
    Memory memory;
    Operation operation;
    Traffic traffic;
} TransferMode;

typedef struct {
    TransferMode mode;
    Flow flow;
    uint64_t bytes;
} Path;

typedef enum {
    PATH_WITHIN_HOST,
    PATH_TO_GPU,
    PATH_TO_HOST,
    PATH_WITHIN_GPU,
    PATH_PEER,
    PATH_KIND_COUNT
} PathKind;

PathKind flow_kind(const Flow *flow);
bool flow_touches_host(const Flow *flow);

/* The rate of a copy that ran alone: what matrices and the chart show. */
bool path_is_plain_copy(const Path *path);

/* Orders paths; zero when they differ in size at most. */
int path_compare_series(const Path *a, const Path *b);

Label end_name(End end);
Label flow_name(const Flow *flow);
