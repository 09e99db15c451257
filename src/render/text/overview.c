/* The chart that compares the APIs, and the matrices. */
#include "render/overview.h"
#include "health/judge.h"
#include "render/text/text.h"

#include <stdlib.h>
#include <string.h>

#define CHART_COLUMNS 34
/* Eight GPUs and the host, in cells of eight columns. */
#define GRID_COLUMNS 9

/* A GPU's own memory would flatten every other bar, so it has a scale of its own. */
static double chart_scale(const Chart *chart, bool local) {
    double scale = 0;
    for (size_t i = 0; i < chart->count; i++) {
        if ((chart->rows[i].span == PATH_WITHIN_GPU) == local) {
            scale = MAX(scale, chart->rows[i].rates.median);
        }
    }
    return scale;
}

static void print_chart(const Page *page, const Chart *chart) {
    static const Colour inks[API_COUNT] = {COLOUR_GREEN, COLOUR_MAGENTA, COLOUR_YELLOW, COLOUR_CYAN};
    page_heading(page, "Best method for each path, %s%s", page_rate_unit(page).text,
                 chart->detailed ? "" : ": median and range");
    Table table = {.alignment = "lllrl"};
    TABLE_ADD(&table, "", "", "", "", "");
    for (size_t i = 0; i < chart->count; i++) {
        const ChartRow *const row = &chart->rows[i];
        const bool local = row->span == PATH_WITHIN_GPU;
        if (i > 0 && local && row[-1].span != PATH_WITHIN_GPU) {
            TABLE_ADD(&table, "", "", "(another scale)", "", "");
        }
        TABLE_ADD(&table, i > 0 && strcmp(row->name.text, row[-1].name.text) == 0 ? "" : row->name.text,
                  overview_api(page->report, row->api).text);
        table_add(&table, inks[row->api], "%s",
                  page_bar(page, row->rates.median / chart_scale(chart, local), CHART_COLUMNS).text);
        TABLE_ADD(
            &table, page_rate(page, row->rates.median).text,
            chart->detailed || row->span == PATH_WITHIN_HOST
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
        table_add(table, COLOUR_PLAIN, "%s%s", cell->path.flow.route == ROUTE_STAGED ? "*" : "",
                  page_rate(page, cell->summary.median).text);
    } else {
        table_add(table, cause_is_fault(cell->cause) ? COLOUR_RED : COLOUR_YELLOW, "%s", result_status(cell));
    }
}

static void write_path_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    add_cell(page, overview_path_cell(page->report, context, row, column), table);
}

static void text_matrix(const Page *page, const PathMatrix *grid) {
    const Report *const report = page->report;
    const Ends *const ends = &grid->ends;
    page_heading(page, "%s matrix, %s, from row to column", api_titles[grid->api], page_rate_unit(page).text);
    text_grid(page, "", ends->names, ends->count, ends->names, ends->count, write_path_cell, grid);
    bool has_staged = false;
    for (size_t i = 0; i < ends->count * ends->count && !has_staged; i++) {
        const Result *const cell = overview_path_cell(report, grid, i / ends->count, i % ends->count);
        has_staged = cell != NULL && result_is_ok(cell) && cell->path.flow.route == ROUTE_STAGED;
    }
    if (has_staged) {
        page_paragraph(page, COLOUR_PLAIN, "  ", "* staged through host memory");
    }
    for (size_t i = 0; i < report->symmetry_count; i++) {
        const Symmetry *const symmetry = &report->symmetries[i];
        if (symmetry->api == grid->api) {
            page_paragraph(page, COLOUR_PLAIN, "  ", "%s", overview_symmetry(symmetry).text);
        }
    }
}

static void write_node_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    add_cell(page, overview_node_cell(page->report, context, row, column), table);
}

static void text_node_matrix(const Page *page, const PathMatrix *grid, bool upward) {
    NodeMatrix matrix = {.api = grid->api, .ends = &grid->ends, .upward = upward};
    if (overview_nodes(page->report, &matrix)) {
        page_heading(page, "%s by NUMA node, %s, %s", api_titles[grid->api], page_rate_unit(page).text,
                     upward ? "host to GPU" : "GPU to host");
        text_grid(page, "", matrix.names, matrix.count, grid->ends.names + 1, grid->ends.count - 1,
                  write_node_cell, &matrix);
    }
}

void text_matrices(const Page *page) {
    PathMatrix grid;
    for (grid.api = 0; grid.api < API_COUNT; grid.api++) {
        overview_ends(page->report, grid.api, &grid.ends);
        if (grid.ends.count > 1) {
            text_matrix(page, &grid);
            text_node_matrix(page, &grid, true);
            text_node_matrix(page, &grid, false);
        }
    }
}
