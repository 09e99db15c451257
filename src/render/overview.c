#include "render/overview.h"

#include "health/judge.h"

#include <stdlib.h>
#include <string.h>

/* With more GPUs than this, a bar stands for all the paths of a kind: the matrix has the detail. */
#define CHART_DETAIL_GPUS 2

void overview_ends(const Report *report, Api api, Ends *found) {
    bool used[DEVICE_MAX + 1] = {false};
    for (size_t i = 0; i < report->result_count; i++) {
        const Path *const path = &report->results[i].path;
        if ((api == API_COUNT || path->mode.api == api) && path_is_plain_copy(path)) {
            used[path->flow.from + 1] = used[path->flow.to + 1] = true;
        }
    }
    found->count = 0;
    for (End end = HOST; end < (End)report->device_count; end++) {
        if (used[end + 1]) {
            found->names[found->count] = end_name(end);
            found->ends[found->count++] = end;
        }
    }
}

const Result *overview_path_cell(const Report *report, const PathMatrix *matrix, size_t row, size_t column) {
    return matrix_cell(report, matrix->api, matrix->ends.ends[row], matrix->ends.ends[column]);
}

Label overview_api(const Report *report, Api api) {
    for (size_t i = 0; i < report->result_count && api == API_D3D12; i++) {
        if (strcmp(report->results[i].details.through, "vkd3d") == 0) {
            return label("%s (vkd3d)", api_titles[api]);
        }
    }
    return label("%s", api_titles[api]);
}

Label overview_symmetry(const Symmetry *symmetry) {
    return label("Symmetry rating %.2f (0 is best); worst: %s, %.1f%% below its reverse", symmetry->rating,
                 flow_name(&(Flow){.from = symmetry->from, .to = symmetry->to}).text, symmetry->percent);
}

static void add_chart_row(Chart *chart, Label name, PathKind span, Api api, const double *rates,
                          size_t count) {
    if (count == 0) {
        return;
    }
    ChartRow *const row = APPEND(chart->rows, chart->count);
    *row = (ChartRow){name, span, api, summarise(rates, count)};
    for (size_t i = 0; i < count; i++) {
        row->rates.p5 = MIN(row->rates.p5, rates[i]);
        row->rates.p95 = MAX(row->rates.p95, rates[i]);
    }
}

static void chart_span(const Report *report, const Ends *ends, PathKind span, Chart *chart) {
    static const char *const kinds[PATH_KIND_COUNT] = {"host -> host", "host -> GPU", "GPU -> host",
                                                       "within a GPU", "GPU -> GPU"};
    const size_t cells = ends->count * ends->count;
    double *const rates = allocate(cells * API_COUNT, sizeof *rates);
    size_t counts[API_COUNT] = {0};
    for (size_t i = 0; i < cells; i++) {
        const Flow flow = {.from = ends->ends[i / ends->count], .to = ends->ends[i % ends->count]};
        for (Api api = 0; api < API_COUNT && flow_kind(&flow) == span; api++) {
            const Result *const cell = matrix_cell(report, api, flow.from, flow.to);
            if (cell != NULL && result_is_ok(cell)) {
                rates[api * cells + counts[api]++] = cell->summary.median;
                add_chart_row(chart, flow_name(&flow), span, api, &cell->summary.median, chart->detailed);
            }
        }
    }
    for (Api api = 0; api < API_COUNT && !chart->detailed; api++) {
        add_chart_row(chart, label("%s", kinds[span]), span, api, rates + api * cells, counts[api]);
    }
    free(rates);
}

Chart overview_chart(const Report *report) {
    static const PathKind order[] = {PATH_WITHIN_HOST, PATH_TO_GPU, PATH_TO_HOST, PATH_PEER, PATH_WITHIN_GPU};
    Ends ends;
    overview_ends(report, API_COUNT, &ends);
    Chart chart = {.detailed = ends.count <= CHART_DETAIL_GPUS + 1};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        chart_span(report, &ends, order[i], &chart);
    }
    return chart;
}

static const Result *tried_on_node(const Report *report, const NodeMatrix *matrix, size_t row,
                                   size_t column) {
    const End gpu = matrix->ends->ends[column + 1];
    return matrix_cell_on_node(report, matrix->api, matrix->upward ? HOST : gpu, matrix->upward ? gpu : HOST,
                               matrix->nodes[row]);
}

bool overview_nodes(const Report *report, NodeMatrix *matrix) {
    const json_t *const nodes = json_object_get(report->host, "numa_nodes");
    matrix->count = MIN(json_array_size(nodes), NODE_MAX);
    size_t cells = 0;
    for (size_t row = 0; row < matrix->count; row++) {
        matrix->nodes[row] = (int32_t)json_get_integer(json_array_get(nodes, row), "id");
        matrix->names[row] = label("node %d", matrix->nodes[row]);
        for (size_t column = 0; column + 1 < matrix->ends->count; column++) {
            cells += tried_on_node(report, matrix, row, column) != NULL;
        }
    }
    return matrix->ends->ends[0] == HOST && cells >= matrix->ends->count;
}

const Result *overview_node_cell(const Report *report, const NodeMatrix *matrix, size_t row, size_t column) {
    const Result *const cell = tried_on_node(report, matrix, row, column);
    return cell != NULL && result_is_misplaced(cell) ? NULL : cell;
}
