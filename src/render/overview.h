/* What every format needs to draw the topology, the matrices and the chart that compares the APIs. */
#pragma once

#include "render/page.h"

/* The bridge at that depth below the root. NULL past the last, or without a device. */
static inline const Bridge *bridge_at(const Device *device, size_t depth) {
    const size_t count = device != NULL ? device->links.bridge_count : 0;
    return depth < count ? &device->links.bridges[count - 1 - depth] : NULL;
}

/* A matrix of one API's transfers: between endpoints, or one way between NUMA nodes and GPUs. */
typedef struct {
    LabelledGrid grid; /* its context is this matrix */
    Api api;
    Endpoint endpoints[1 + DEVICE_MAX]; /* the host first, if it is there */
    Label names[1 + DEVICE_MAX];
    size_t count;
    PathKind direction; /* PATH_TO_GPU or PATH_TO_HOST with a row for each node; otherwise PATH_PEER */
    Label node_names[NODE_MAX];
} PathMatrix;

typedef void (*MatrixWriter)(const Page *page, const PathMatrix *matrix);

/* Counts the matrices that have something to show, and writes each unless `write` is NULL. */
size_t overview_matrices(const Page *page, MatrixWriter write);
/* NULL if it was not tried, or if its pages landed on another node than the row's. */
const TransferResult *overview_cell(const Report *report, const PathMatrix *matrix, size_t row,
                                    size_t column);
Label overview_node_title(const Page *page, const PathMatrix *matrix);

/* The API's title, and the layer whose figures these really are. */
Label overview_api(const Report *report, Api api);

/* Empty if the matrix has no rating. */
Label overview_symmetry(const Report *report, const PathMatrix *matrix);

typedef struct {
    Label name;
    PathKind kind;
    Api api;
    Summary rates; /* the median, and the extremes in p5 and p95 */
    Cause fault;   /* unless it is CAUSE_NONE, the row has no rates */
    size_t faulty_paths;
} ChartRow;

typedef struct {
    ChartRow *rows; /* the caller frees this */
    size_t count;
    bool detailed; /* a row is one path, and not all those of a kind */
} Chart;

/* The rows for a GPU's own memory come last. */
Chart overview_chart(const Report *report);
