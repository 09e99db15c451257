/* The chart that compares the APIs, and the matrices. */
#include "judge/judge.h"
#include "render/text.h"

#include <stdlib.h>
#include <string.h>

#define CHART_COLUMNS 34
/* With more GPUs than this, a bar stands for all the paths of a kind: the matrix has the detail. */
#define CHART_DETAIL_GPUS 2
/* Eight GPUs and the host, in cells of eight columns. */
#define GRID_COLUMNS 9

typedef struct {
    End ends[DEVICE_MAX + 1];
    Label names[DEVICE_MAX + 1];
    size_t count;
} Ends;

/* Those with a cell in that API's matrix, or in any for API_COUNT. */
static void find_ends(const Report *report, Api api, Ends *found) {
    bool used[DEVICE_MAX + 1] = {false};
    for (size_t i = 0; i < report->result_count; i++) {
        const Path *const path = &report->results[i].path;
        if ((api == API_COUNT || path->style.api == api) && path_is_plain_copy(path)) {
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

typedef struct {
    Label name;
    Span span;
    Api api;
    Summary rates; /* the median, and the extremes in p5 and p95 */
} ChartRow;

typedef struct {
    ChartRow *rows;
    size_t count;
} Chart;

static void add_chart_row(Chart *chart, Label name, Span span, Api api, const double *rates, size_t count) {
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

static void chart_span(const Report *report, const Ends *ends, Span span, bool detailed, Chart *chart) {
    static const char *const kinds[SPAN_COUNT] = {"host -> host", "host -> GPU", "GPU -> host",
                                                  "within a GPU", "GPU -> GPU"};
    const size_t cells = ends->count * ends->count;
    double *const rates = allocate(cells * API_COUNT, sizeof *rates);
    size_t counts[API_COUNT] = {0};
    for (size_t i = 0; i < cells; i++) {
        const Flow flow = {.from = ends->ends[i / ends->count], .to = ends->ends[i % ends->count]};
        for (Api api = 0; api < API_COUNT && flow_span(&flow) == span; api++) {
            const Result *const cell = matrix_cell(report, api, flow.from, flow.to);
            if (cell != NULL && result_is_ok(cell)) {
                rates[api * cells + counts[api]++] = cell->summary.median;
                add_chart_row(chart, flow_name(&flow), span, api, &cell->summary.median, detailed);
            }
        }
    }
    for (Api api = 0; api < API_COUNT && !detailed; api++) {
        add_chart_row(chart, label("%s", kinds[span]), span, api, rates + api * cells, counts[api]);
    }
    free(rates);
}

/* A GPU's own memory would flatten every other bar, so it has a scale of its own. */
static double chart_scale(const Chart *chart, bool local) {
    double scale = 0;
    for (size_t i = 0; i < chart->count; i++) {
        if ((chart->rows[i].span == SPAN_LOCAL) == local) {
            scale = MAX(scale, chart->rows[i].rates.median);
        }
    }
    return scale;
}

static void print_chart(const Page *page, const Chart *chart, bool detailed) {
    static const Ink inks[API_COUNT] = {INK_GREEN, INK_MAGENTA, INK_YELLOW, INK_CYAN};
    page_heading(page, "Best method for each path, %s%s", page_rate_unit(page).text,
                 detailed ? "" : ": median and range");
    Table table = {.alignment = "lllrl"};
    TABLE_ADD(&table, "", "", "", "", "");
    for (size_t i = 0; i < chart->count; i++) {
        const ChartRow *const row = &chart->rows[i];
        const bool local = row->span == SPAN_LOCAL;
        if (i > 0 && local && row[-1].span != SPAN_LOCAL) {
            TABLE_ADD(&table, "", "", "(another scale)", "", "");
        }
        TABLE_ADD(&table, i > 0 && strcmp(row->name.text, row[-1].name.text) == 0 ? "" : row->name.text,
                  api_titles[row->api]);
        table_add(&table, inks[row->api], "%s",
                  page_bar(page, row->rates.median / chart_scale(chart, local), CHART_COLUMNS).text);
        TABLE_ADD(&table, page_rate(page, row->rates.median).text,
                  detailed || row->span == SPAN_HOST ? ""
                                                     : label("%s to %s", page_rate(page, row->rates.p5).text,
                                                             page_rate(page, row->rates.p95).text)
                                                           .text);
    }
    table_print(page, &table);
}

void text_chart(const Page *page) {
    static const Span order[] = {SPAN_HOST, SPAN_UP, SPAN_DOWN, SPAN_PEER, SPAN_LOCAL};
    Ends ends;
    find_ends(page->report, API_COUNT, &ends);
    const bool detailed = ends.count <= CHART_DETAIL_GPUS + 1;
    Chart chart = {0};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        chart_span(page->report, &ends, order[i], detailed, &chart);
    }
    if (chart.count > 1) {
        print_chart(page, &chart, detailed);
    }
    free(chart.rows);
}

void text_grid(const Page *page, const char *corner, const Label *rows, size_t row_count,
               const Label *columns, size_t column_count, CellWriter write_cell, const void *context) {
    for (size_t first = 0; first < column_count; first += GRID_COLUMNS) {
        const size_t end = MIN(first + GRID_COLUMNS, column_count);
        const Label alignment = label("l%.*s", (int)(end - first), "rrrrrrrrrrrrrrrr");
        Table table = {.alignment = alignment.text};
        TABLE_ADD(&table, corner);
        for (size_t column = first; column < end; column++) {
            TABLE_ADD(&table, columns[column].text);
        }
        for (size_t row = 0; row < row_count; row++) {
            TABLE_ADD(&table, rows[row].text);
            for (size_t column = first; column < end; column++) {
                write_cell(page, context, row, column, &table);
            }
        }
        if (first > 0) {
            page_gap(page);
        }
        table_print(page, &table);
    }
}

static void add_cell(const Page *page, const Result *cell, Table *table) {
    if (cell == NULL) {
        TABLE_ADD(table, "-");
    } else if (result_is_ok(cell)) {
        table_add(table, INK_PLAIN, "%s%s", cell->path.flow.route == ROUTE_STAGED ? "*" : "",
                  page_rate(page, cell->summary.median).text);
    } else {
        table_add(table, cause_is_fault(cell->cause) ? INK_RED : INK_YELLOW, "%s", result_status(cell));
    }
}

typedef struct {
    Api api;
    Ends ends;
    bool upward; /* for NUMA: from the host */
    int32_t nodes[NODE_MAX];
} Grid;

static void write_path_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    const Grid *const grid = context;
    add_cell(page, matrix_cell(page->report, grid->api, grid->ends.ends[row], grid->ends.ends[column]),
             table);
}

static void text_matrix(const Page *page, const Grid *grid) {
    const Report *const report = page->report;
    const Ends *const ends = &grid->ends;
    page_heading(page, "%s matrix, %s, from row to column", api_titles[grid->api], page_rate_unit(page).text);
    text_grid(page, "", ends->names, ends->count, ends->names, ends->count, write_path_cell, grid);
    bool has_staged = false;
    for (size_t i = 0; i < ends->count * ends->count && !has_staged; i++) {
        const Result *const cell =
            matrix_cell(report, grid->api, ends->ends[i / ends->count], ends->ends[i % ends->count]);
        has_staged = cell != NULL && result_is_ok(cell) && cell->path.flow.route == ROUTE_STAGED;
    }
    if (has_staged) {
        page_paragraph(page, INK_PLAIN, "  ", "* staged through host memory");
    }
    for (size_t i = 0; i < report->symmetry_count; i++) {
        const Symmetry *const symmetry = &report->symmetries[i];
        if (symmetry->api == grid->api) {
            page_paragraph(
                page, INK_PLAIN, "  ",
                "Symmetry rating %.2f (0 is best); worst: %s, %.1f%% below its reverse", symmetry->rating,
                flow_name(&(Flow){.from = symmetry->from, .to = symmetry->to}).text, symmetry->percent);
        }
    }
}

static void write_node_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    const Grid *const grid = context;
    const End gpu = grid->ends.ends[column + 1];
    const Result *const cell = matrix_cell_on_node(page->report, grid->api, grid->upward ? HOST : gpu,
                                                   grid->upward ? gpu : HOST, grid->nodes[row]);
    add_cell(page, cell != NULL && result_is_misplaced(cell) ? NULL : cell, table);
}

/* Only where some GPU was measured with memory on more than one node. */
static void text_node_matrix(const Page *page, Grid *grid) {
    const Report *const report = page->report;
    const json_t *const nodes = json_object_get(report->host, "numa_nodes");
    Label names[NODE_MAX];
    size_t count = 0;
    size_t cells = 0;
    for (; count < MIN(json_array_size(nodes), NODE_MAX); count++) {
        grid->nodes[count] = (int32_t)json_get_integer(json_array_get(nodes, count), "id");
        names[count] = label("node %d", grid->nodes[count]);
        for (size_t i = 1; i < grid->ends.count; i++) {
            const End gpu = grid->ends.ends[i];
            cells += matrix_cell_on_node(report, grid->api, grid->upward ? HOST : gpu,
                                         grid->upward ? gpu : HOST, grid->nodes[count]) != NULL;
        }
    }
    if (grid->ends.ends[0] == HOST && cells >= grid->ends.count) {
        page_heading(page, "%s by NUMA node, %s, %s", api_titles[grid->api], page_rate_unit(page).text,
                     grid->upward ? "host to GPU" : "GPU to host");
        text_grid(page, "", names, count, grid->ends.names + 1, grid->ends.count - 1, write_node_cell, grid);
    }
}

void text_matrices(const Page *page) {
    Grid grid;
    for (grid.api = 0; grid.api < API_COUNT; grid.api++) {
        find_ends(page->report, grid.api, &grid.ends);
        if (grid.ends.count > 1) {
            text_matrix(page, &grid);
            grid.upward = true;
            text_node_matrix(page, &grid);
            grid.upward = false;
            text_node_matrix(page, &grid);
        }
    }
}
