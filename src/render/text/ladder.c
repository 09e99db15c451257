/* The latency ladder, its curves and the matrix of cores. */
#include "render/ladder.h"
#include "render/text/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LADDER_COLUMNS 12
#define CURVE_COLUMNS 40

static Label time_or_blank(double ns) {
    return ns >= 0 ? format_time(ns / GIGA) : label("%s", "");
}

static Label cycles_or_blank(double cycles) {
    return isnan(cycles) ? label("%s", "") : label("%.*f", cycles < 99.95, cycles);
}

static void add_figures(const Page *page, Table *table, const Reading *reading, double longest,
                        uint32_t columns) {
    const double share = log(reading->summary.median / LADDER_FLOOR_NS) /
                         log(MAX(longest, 10 * LADDER_FLOOR_NS) / LADDER_FLOOR_NS);
    table_add(table, reading->device == HOST ? COLOUR_CYAN : COLOUR_GREEN, "%s",
              page_bar(page, share, columns).text);
    table_add(table, COLOUR_BOLD, "%s", time_or_blank(reading->summary.median).text);
    TABLE_ADD(table, cycles_or_blank(reading->cycles).text, time_or_blank(reading->summary.p99).text);
}

static void text_rungs(const Page *page, Readings rungs) {
    page_heading(page, "Latency ladder");
    Table table = {.alignment = "llrrrrl"};
    TABLE_ADD(&table, "", "log scale", "median", "cycles", "p99", "quoted", "labelled");
    for (size_t i = 0; i < rungs.count; i++) {
        const Reading *const reading = rungs.readings[i];
        const double quoted = json_number_value(json_object_get(reading->facts, "quoted_ns"));
        TABLE_ADD(&table, ladder_name(page->report, reading).text);
        add_figures(page, &table, reading, rungs.readings[rungs.count - 1]->summary.median, LADDER_COLUMNS);
        TABLE_ADD(&table, time_or_blank(quoted > 0 ? quoted : NAN).text, ladder_marks(reading).text);
    }
    table_print(page, &table);
    page_gap(page);
    page_paragraph(page, COLOUR_PLAIN, "  ", "quoted: not measured here, but from %s.", ladder_credit);
}

static void text_descriptions(const Page *page) {
    const Report *const report = page->report;
    page_heading(page, "Rows");
    Table table = {.alignment = "ll"};
    TABLE_ADD(&table, "", "");
    for (const Reading *reading = report->readings; reading < report->readings + report->reading_count;
         reading++) {
        if (reading_is_on_ladder(reading) && reading_is_ok(reading)) {
            TABLE_ADD(&table, ladder_name(report, reading).text, ladder_description(reading).text);
        }
    }
    table_print(page, &table);
}

static void text_curve(const Page *page, End device) {
    const Readings points = ladder_curve(page->report, device);
    double longest = 0;
    for (size_t i = 0; i < points.count; i++) {
        longest = MAX(longest, points.readings[i]->summary.median);
    }
    Table table = {.alignment = "rlrrr"};
    TABLE_ADD(&table, "size", "log scale", "median", "cycles", "p99");
    for (size_t i = 0; i < points.count; i++) {
        TABLE_ADD(&table, format_size(points.readings[i]->bytes).text);
        add_figures(page, &table, points.readings[i], longest, CURVE_COLUMNS);
    }
    if (points.count > 0) {
        page_heading(page, "Latency by working set, %s", device == HOST ? "CPU" : end_name(device).text);
    }
    table_print(page, &table);
    free(points.readings);
}

static void write_core_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    (void)page;
    const CoreMatrix *const matrix = context;
    const double ns = matrix->ns[row * matrix->count + column];
    TABLE_ADD(table, isnan(ns) ? "-" : label("%.0f", ns).text);
}

static void text_cores(const Page *page) {
    const CoreMatrix matrix = ladder_cores(page->report);
    Label *const names = allocate(matrix.count, sizeof *names);
    for (size_t i = 0; i < matrix.count; i++) {
        names[i] = label("%zu", i);
    }
    if (matrix.count > 0) {
        page_heading(page, "Core to core, ns one way");
        text_grid(page, "core", names, matrix.count, names, matrix.count, write_core_cell, &matrix);
    }
    free(names);
    free(matrix.ns);
}

void text_ladder(const Page *page) {
    const Readings rungs = ladder_rungs(page->report);
    if (rungs.count > 0) {
        text_rungs(page, rungs);
        text_descriptions(page);
    }
    free(rungs.readings);
    for (End device = HOST; device < (End)page->report->device_count; device++) {
        text_curve(page, device);
    }
    text_cores(page);
}
