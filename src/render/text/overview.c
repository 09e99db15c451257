/* The chart that compares the APIs, and the matrices. */
#include "render/overview.h"
#include "render/text/text.h"

#include <stdlib.h>
#include <string.h>

#define CHART_COLUMNS 34

/* A GPU's own memory would flatten every other bar, so it has a scale of its own. */
static double chart_scale(const Chart *chart, bool local) {
    double scale = 0;
    for (size_t i = 0; i < chart->count; i++) {
        if ((chart->rows[i].kind == PATH_WITHIN_GPU) == local) {
            scale = MAX(scale, chart->rows[i].rates.median);
        }
    }
    return scale;
}

static void print_chart(const Page *page, const Chart *chart) {
    static const Colour colours[API_COUNT] = {COLOUR_GREEN, COLOUR_MAGENTA, COLOUR_YELLOW, COLOUR_CYAN};
    page_heading(page, "Best method for each path, %s%s", page_rate_unit(page).text,
                 chart->detailed ? "" : ": median and range");
    Table table = {.alignment = "lllrl"};
    TABLE_ADD(&table, "", "", "", "", "");
    for (size_t i = 0; i < chart->count; i++) {
        const ChartRow *const row = &chart->rows[i];
        const bool local = row->kind == PATH_WITHIN_GPU;
        if (i > 0 && local && row[-1].kind != PATH_WITHIN_GPU) {
            TABLE_ADD(&table, "", "", "(another scale)", "", "");
        }
        TABLE_ADD(&table, i > 0 && strcmp(row->name.text, row[-1].name.text) == 0 ? "" : row->name.text,
                  overview_api(page->report, row->api).text);
        if (row->fault != CAUSE_NONE) {
            TABLE_ADD(&table, "");
            table_add_status(&table, row->fault);
            TABLE_ADD(&table, chart->detailed
                                  ? ""
                                  : label("%zu path%s", row->faulty_paths, plural(row->faulty_paths)).text);
            continue;
        }
        table_add(&table, colours[row->api], "%s",
                  page_bar(page, row->rates.median / chart_scale(chart, local), CHART_COLUMNS).text);
        TABLE_ADD(
            &table, page_rate(page, row->rates.median).text,
            chart->detailed || row->kind == PATH_WITHIN_HOST
                ? ""
                : label("%s to %s", page_rate(page, row->rates.p5).text, page_rate(page, row->rates.p95).text)
                      .text);
    }
    table_print(page, &table);
}

void text_chart(const Page *page) {
    const Chart chart = overview_chart(page->report);
    if (chart.count > 1) {
        print_chart(page, &chart);
    }
    free(chart.rows);
}

static void write_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    const TransferResult *const cell = overview_cell(page->report, context, row, column);
    if (cell == NULL) {
        TABLE_ADD(table, "-");
    } else if (result_is_ok(cell)) {
        table_add(table, COLOUR_PLAIN, "%s%s", cell->path.flow.route == ROUTE_STAGED ? "*" : "",
                  page_rate(page, cell->base.summary.median).text);
    } else {
        table_add_status(table, cell->base.cause);
    }
}

static void text_matrix(const Page *page, const PathMatrix *matrix) {
    if (matrix->direction != PATH_PEER) {
        page_heading(page, "%s", overview_node_title(page, matrix).text);
        page_grid(page, &matrix->grid, write_cell);
        return;
    }
    page_heading(page, "%s matrix, %s, from row to column", api_titles[matrix->api],
                 page_rate_unit(page).text);
    page_grid(page, &matrix->grid, write_cell);
    bool has_staged = false;
    for (size_t i = 0; i < matrix->count * matrix->count && !has_staged; i++) {
        const TransferResult *const cell =
            overview_cell(page->report, matrix, i / matrix->count, i % matrix->count);
        has_staged = cell != NULL && result_is_ok(cell) && cell->path.flow.route == ROUTE_STAGED;
    }
    page_remark(page, "  ", has_staged ? "* staged through host memory" : "");
    page_remark(page, "  ", overview_symmetry(page->report, matrix).text);
}

void text_matrices(const Page *page) {
    overview_matrices(page, text_matrix);
}
