#include "render/overview.h"

#include "model/result_lookup.h"

#include <stdlib.h>
#include <string.h>

/* With more GPUs than this, a bar stands for all the paths of a kind: the matrix has the detail. */
#define CHART_DETAIL_GPUS 2

/* Finds the endpoints that have a cell under the matrix's API, or under any for API_COUNT. */
static void find_endpoints(const Report *report, PathMatrix *matrix) {
    bool used[1 + DEVICE_MAX] = {false};
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        const Flow *const flow = &transfer->path.flow;
        if ((matrix->api == API_COUNT || transfer->path.mode.api == matrix->api) &&
            path_is_plain_copy(&transfer->path)) {
            used[flow->from.index + is_gpu(flow->from)] = used[flow->to.index + is_gpu(flow->to)] = true;
        }
    }
    FOR_HOST_AND_GPUS(endpoint, report->device_count) {
        if (used[endpoint.index + is_gpu(endpoint)]) {
            matrix->names[matrix->count] = endpoint_name(endpoint);
            matrix->endpoints[matrix->count++] = endpoint;
        }
    }
}

static const TransferResult *tried_on_node(const Report *report, const PathMatrix *matrix, size_t row,
                                           size_t column) {
    const Endpoint gpu = matrix->endpoints[column + 1];
    const bool upward = matrix->direction == PATH_TO_GPU;
    return matrix_cell(report, matrix->api, upward ? HOST : gpu, upward ? gpu : HOST,
                       (int32_t)report->host.numa_nodes[row].id);
}

const TransferResult *overview_cell(const Report *report, const PathMatrix *matrix, size_t row,
                                    size_t column) {
    if (matrix->direction == PATH_PEER) {
        return matrix_cell(report, matrix->api, matrix->endpoints[row], matrix->endpoints[column], NO_NODE);
    }
    const TransferResult *const cell = tried_on_node(report, matrix, row, column);
    return cell != NULL && transfer_is_misplaced(cell) ? NULL : cell;
}

/* Gives the matrix a row for each node. False unless some GPU was measured with memory on several. */
static bool arrange_by_node(const Report *report, PathMatrix *matrix, PathKind direction) {
    const size_t nodes = MIN(report->host.numa_node_count, NODE_MAX);
    matrix->direction = direction;
    matrix->grid =
        (LabelledGrid){"", matrix->node_names, matrix->names + 1, nodes, matrix->count - 1, matrix};
    size_t cells = 0;
    for (size_t row = 0; row < nodes; row++) {
        matrix->node_names[row] = label("node %u", report->host.numa_nodes[row].id);
        for (size_t column = 0; column + 1 < matrix->count; column++) {
            cells += tried_on_node(report, matrix, row, column) != NULL;
        }
    }
    return is_host(matrix->endpoints[0]) && cells >= matrix->count;
}

size_t overview_matrices(const Page *page, MatrixWriter write) {
    static const PathKind directions[] = {PATH_PEER, PATH_TO_GPU, PATH_TO_HOST};
    size_t count = 0;
    for (Api api = 0; api < API_COUNT; api++) {
        PathMatrix matrix = {.api = api, .direction = PATH_PEER};
        find_endpoints(page->report, &matrix);
        matrix.grid = (LabelledGrid){"", matrix.names, matrix.names, matrix.count, matrix.count, &matrix};
        for (size_t i = 0; i < COUNT_OF(directions) && matrix.count > 1; i++) {
            const bool is_shown = i == 0 || arrange_by_node(page->report, &matrix, directions[i]);
            count += is_shown;
            if (is_shown && write != NULL) {
                write(page, &matrix);
            }
        }
    }
    return count;
}

Label overview_node_title(const Page *page, const PathMatrix *matrix) {
    return label("%s by NUMA node, %s, %s", api_titles[matrix->api], page_rate_unit(page).text,
                 matrix->direction == PATH_TO_GPU ? "host to GPU" : "GPU to host");
}

Label overview_api(const Report *report, Api api) {
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if (transfer->path.mode.api == api && strcmp(transfer->details.through, "vkd3d") == 0) {
            return label("%s (vkd3d)", api_titles[api]);
        }
    }
    return label("%s", api_titles[api]);
}

Label overview_symmetry(const Report *report, const PathMatrix *matrix) {
    FOR_EACH(symmetry, report->symmetries, report->symmetry_count) {
        const UnevenPair *const worst = &symmetry->worst;
        if (symmetry->api == matrix->api && matrix->direction == PATH_PEER) {
            return label("Symmetry rating %.2f (0 is best); worst: %s, %.1f%% below its reverse",
                         symmetry->rating, flow_name(&(Flow){.from = worst->from, .to = worst->to}).text,
                         worst->percent);
        }
    }
    return (Label){{0}};
}

static void add_chart_row(Chart *chart, Label name, PathKind kind, Api api, const double *rates,
                          size_t count) {
    if (count == 0) {
        return;
    }
    ChartRow *const row = APPEND(chart->rows, chart->count);
    *row = (ChartRow){name, kind, api, .rates = summarise(rates, count)};
    for (size_t i = 0; i < count; i++) {
        row->rates.p5 = MIN(row->rates.p5, rates[i]);
        row->rates.p95 = MAX(row->rates.p95, rates[i]);
    }
}

static void add_faulty_row(Chart *chart, Label name, PathKind kind, Api api, Cause fault, size_t count) {
    if (count > 0) {
        *APPEND(chart->rows, chart->count) =
            (ChartRow){name, kind, api, .fault = fault, .faulty_paths = count};
    }
}

static void chart_paths(const Report *report, const PathMatrix *matrix, PathKind kind, Chart *chart) {
    static const char *const names[PATH_KIND_COUNT] = {"host -> host", "host -> GPU", "GPU -> host",
                                                       "within a GPU", "GPU -> GPU"};
    const size_t cells = matrix->count * matrix->count;
    double *const rates = allocate(cells * API_COUNT, sizeof *rates);
    size_t counts[API_COUNT] = {0};
    size_t faults[API_COUNT][CAUSE_COUNT] = {{0}};
    for (size_t i = 0; i < cells; i++) {
        const Flow flow = {.from = matrix->endpoints[i / matrix->count],
                           .to = matrix->endpoints[i % matrix->count]};
        for (Api api = 0; api < API_COUNT && flow_kind(&flow) == kind; api++) {
            const TransferResult *const cell = matrix_cell(report, api, flow.from, flow.to, NO_NODE);
            if (cell != NULL && result_is_ok(cell)) {
                rates[api * cells + counts[api]++] = cell->base.summary.median;
                add_chart_row(chart, flow_name(&flow), kind, api, &cell->base.summary.median,
                              chart->detailed);
            } else if (cell != NULL && cause_is_fault(cell->base.cause)) {
                faults[api][cell->base.cause]++;
                add_faulty_row(chart, flow_name(&flow), kind, api, cell->base.cause, chart->detailed);
            }
        }
    }
    for (Api api = 0; api < API_COUNT && !chart->detailed; api++) {
        add_chart_row(chart, label("%s", names[kind]), kind, api, rates + api * cells, counts[api]);
        for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
            add_faulty_row(chart, label("%s", names[kind]), kind, api, cause, faults[api][cause]);
        }
    }
    free(rates);
}

Chart overview_chart(const Report *report) {
    static const PathKind order[] = {PATH_WITHIN_HOST, PATH_TO_GPU, PATH_TO_HOST, PATH_PEER, PATH_WITHIN_GPU};
    PathMatrix matrix = {.api = API_COUNT};
    find_endpoints(report, &matrix);
    Chart chart = {.detailed = matrix.count <= CHART_DETAIL_GPUS + 1};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        chart_paths(report, &matrix, order[i], &chart);
    }
    return chart;
}
