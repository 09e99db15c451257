/* What every format needs to draw the chart that compares the APIs, and the matrices. */
#pragma once

#include "model/report.h"

typedef struct {
    End ends[DEVICE_MAX + 1];
    Label names[DEVICE_MAX + 1];
    size_t count;
} Ends;

/* Those with a cell in that API's matrix, or in any for API_COUNT. */
void overview_ends(const Report *report, Api api, Ends *found);

typedef struct {
    Api api;
    Ends ends;
} PathMatrix;

/* NULL where that path has no result. */
const Result *overview_path_cell(const Report *report, const PathMatrix *matrix, size_t row, size_t column);

/* The API's title, and the layer whose figures these really are. */
Label overview_api(const Report *report, Api api);

Label overview_symmetry(const Symmetry *symmetry);

typedef struct {
    Label name;
    PathKind span;
    Api api;
    Summary rates; /* the median, and the extremes in p5 and p95 */
} ChartRow;

typedef struct {
    ChartRow *rows; /* the caller frees this */
    size_t count;
    bool detailed; /* a row is one path, and not all those of a kind */
} Chart;

/* The rows for a GPU's own memory come last. */
Chart overview_chart(const Report *report);

/* One way between the host and the GPUs: a row for each NUMA node, and a column for each GPU. */
typedef struct {
    Api api;
    const Ends *ends;
    bool upward;
    int32_t nodes[NODE_MAX];
    Label names[NODE_MAX];
    size_t count;
} NodeMatrix;

/* Finds the rows. False unless some GPU was measured with memory on more than one node. */
bool overview_nodes(const Report *report, NodeMatrix *matrix);
/* NULL if it was not tried, or if its pages landed elsewhere. */
const Result *overview_node_cell(const Report *report, const NodeMatrix *matrix, size_t row, size_t column);
