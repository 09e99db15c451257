/* The path of a transfer: what moves, between which endpoints, and how. Each enum has the names that reports
 * use. */
#pragma once

#include "model/api.h"
#include "model/field.h"

typedef enum {
    METHOD_ENGINE,
    METHOD_KERNEL,
    METHOD_TMA, /* a kernel that has the tensor memory accelerator move the data, through shared memory */
    METHOD_COUNT
} Method;
#define DEFAULT_METHODS (BIT(METHOD_ENGINE) | BIT(METHOD_KERNEL))

typedef enum {
    MEMORY_PINNED,
    MEMORY_PAGEABLE,
    MEMORY_PIPELINED,
    MEMORY_WRITE_COMBINED,
    MEMORY_ALIASED, /* a small piece mapped many times over, so that writes to it stay in the CPU's cache */
    MEMORY_COUNT
} Memory;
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

/* What is measured of a path: its rate, or one of its latencies. */
typedef enum { METRIC_RATE, METRIC_COPY_TIME, METRIC_QUEUE_TIME, METRIC_CHASE_TIME, METRIC_COUNT } Metric;

typedef enum {
    PATH_WITHIN_HOST,
    PATH_TO_GPU,
    PATH_TO_HOST,
    PATH_WITHIN_GPU,
    PATH_PEER,
    PATH_KIND_COUNT
} PathKind;

extern const char *const method_names[METHOD_COUNT];
extern const char *const memory_names[MEMORY_COUNT];
extern const char *const operation_names[OPERATION_COUNT];
extern const char *const route_names[ROUTE_COUNT];
extern const char *const traffic_names[TRAFFIC_COUNT];
extern const char *const metric_names[METRIC_COUNT];

/* NUMA nodes. */
#define NO_NODE (-1)
#define NODE_MAX 256

/* One stream of data. */
typedef struct {
    Endpoint from, to;
    Endpoint initiator; /* whose engine or kernel moves the data */
    Route route;
    int32_t numa_node; /* of the host memory, or NO_NODE */
} Flow;

/* What the flows that run together have in common. */
typedef struct {
    Api api;
    Metric metric;
    Method method;
    Memory memory;
    Operation operation;
    Traffic traffic;
} TransferMode;

typedef struct {
    TransferMode mode;
    Flow flow;
    uint64_t bytes; /* in one copy */
} Path;

extern const FieldTable flow_fields, transfer_mode_fields;

PathKind flow_kind(const Flow *flow);
bool flow_touches_host(const Flow *flow);
/* "host -> gpu0" */
Label flow_name(const Flow *flow);

/* Whether this is the rate of a copy that ran alone, which is what matrices and charts show. */
bool path_is_plain_copy(const Path *path);

/* Orders paths; zero when they differ in size at most. */
int path_compare_series(const Path *a, const Path *b);
