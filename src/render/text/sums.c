/* The sums: tables, heat maps and crossovers. */
#include "render/sums.h"
#include "render/text/text.h"
#include "util/units.h"

#include <math.h>
#include <string.h>

static Label time_of(const Reading *reading) {
    return format_time(sum_fact(reading, "time_ns") / GIGA);
}

static void text_table(const Page *page, Readings series) {
    const bool has_variants = strcmp(reading_text(series.readings[0], "experiment"), "finish") == 0;
    page_heading(page, "%s", sum_series_title(series.readings[0]).text);
    Table table = {.alignment = "rlrrrrrl"};
    TABLE_ADD(&table, "length", "method", "time", page_rate_unit(page).text, "limit", "sum", "error",
              has_variants ? "blocks x threads" : "");
    for (size_t i = 0; i < series.count; i++) {
        const Reading *const reading = series.readings[i];
        const double share = sum_fact(reading, "limit_share");
        const double error = sum_fact(reading, "relative_error");
        const bool is_first = i == 0 || series.readings[i - 1]->bytes != reading->bytes;
        TABLE_ADD(&table, is_first ? sum_length(sum_fact(reading, "elements")).text : "",
                  ladder_name(page->report, reading).text, time_of(reading).text);
        table_add(&table, COLOUR_BOLD, "%s",
                  reading->bytes > 0 ? page_rate(page, reading->summary.median).text : "");
        TABLE_ADD(&table, isnan(share) ? "" : label("%.0f%%", 100 * share).text,
                  has_variants ? "" : sum_value(reading, "sum").text,
                  error == 0 ? "0" : label("%.0e", error).text,
                  has_variants                                              ? sum_variant(reading).text
                  : json_is_true(json_object_get(reading->facts, "cached")) ? "cache"
                                                                            : "");
    }
    table_print(page, &table);
    const ReadingTitle lesson = sum_lesson(series);
    if (lesson.text[0] != '\0') {
        page_gap(page);
        page_paragraph(page, COLOUR_PLAIN, "  ", "%s", lesson.text);
    }
}

/* A shade beside each figure, so that the map reads without colour. */
static void write_heat_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    static const struct {
        double within; /* times the best */
        const char *shade, *plain;
        Colour ink;
    } steps[] = {{1.05, "█", "#", COLOUR_GREEN},
                 {1.25, "▓", "+", COLOUR_CYAN},
                 {2, "▒", ":", COLOUR_YELLOW},
                 {INFINITY, "░", ".", COLOUR_RED}};
    const HeatMap *const map = context;
    const Reading *const cell = map->cells[row][column];
    if (cell == NULL) {
        TABLE_ADD(table, "-");
        return;
    }
    size_t step = 0;
    while (sum_fact(cell, "time_ns") > steps[step].within * sum_fact(map->best, "time_ns")) {
        step++;
    }
    table_add(table, steps[step].ink, "%s%.1f %s", cell == map->best ? "*" : "",
              sum_fact(cell, "time_ns") / 1e3, page->look.utf8 ? steps[step].shade : steps[step].plain);
}

static void text_heat_maps(const Page *page, Readings series) {
    for (size_t next = 0; next < series.count;) {
        HeatMap map;
        sums_next_heat_map(series, &next, &map);
        page_heading(page, "%s; %s elements, %s, us by block size", sum_series_title(map.best).text,
                     sum_length(sum_fact(map.best, "elements")).text,
                     ladder_name(page->report, map.best).text);
        text_grid(page, map.row_key, map.rows, map.row_count, map.columns, map.column_count, write_heat_cell,
                  &map);
        page_paragraph(page, COLOUR_PLAIN, "  ",
                       "* the best, %s %s. Shades: within 5%%, 25%% and twice its time, and beyond.",
                       page_rate(page, map.best->summary.median).text, page_rate_unit(page).text);
    }
}

static void text_crossovers(const Page *page) {
    const Report *const report = page->report;
    page_heading(page, "Lengths at which the GPU wins, counting the launch and the wait");
    Table table = {.alignment = "lll"};
    TABLE_ADD(&table, "", "against", "");
    for (const Crossover *crossover = report->crossovers;
         crossover < report->crossovers + report->crossover_count; crossover++) {
        TABLE_ADD(&table, crossover_case(report, crossover).text,
                  crossover->against_best ? "the best CPU method" : "one scalar thread",
                  crossover_answer(crossover).text);
    }
    table_print(page, &table);
}

void text_sums(const Page *page) {
    SumSeries all = sums_gather(page->report);
    bool has_table = false;
    for (size_t i = 0; i < all.count; i++) {
        has_table = has_table || !sums_form_heat_maps(all.series[i]);
        (sums_form_heat_maps(all.series[i]) ? text_heat_maps : text_table)(page, all.series[i]);
    }
    sums_free(&all);
    if (has_table) {
        page_gap(page);
        page_paragraph(page, COLOUR_PLAIN, "  ",
                       "Medians; the error is relative to the true sum. On a GPU, limit is the share of "
                       "clock x bus width, and a time is one of many calls back to back, except for -wait "
                       "and -upload, which are what one caller waits.");
    }
    if (page->report->crossover_count > 0) {
        text_crossovers(page);
    }
}
