/* The sums: tables, heat maps and crossovers. */
#include "render/sums.h"
#include "render/text/text.h"

#include <math.h>

static void text_table(const Page *page, ResultList series) {
    const bool has_variants = sum_at(series, 0)->experiment == EXPERIMENT_FINISH;
    page_heading(page, "%s", sum_series_title(sum_at(series, 0)).text);
    Table table = {.alignment = "rlrrrrrl"};
    TABLE_ADD(&table, "length", "method", "time", page_rate_unit(page).text, "limit", "sum", "error",
              has_variants ? "blocks x threads" : "");
    for (size_t i = 0; i < series.count; i++) {
        const SumResult *const sum = sum_at(series, i);
        const double share = sum->limit_share;
        const double error = sum->relative_error;
        const bool is_first = i == 0 || sum_at(series, i - 1)->bytes != sum->bytes;
        TABLE_ADD(&table, is_first ? sum_length(sum_elements(sum)).text : "",
                  result_name(series, &sum->base).text, time_label(sum->time_ns).text);
        table_add(&table, COLOUR_BOLD, "%s",
                  sum->bytes > 0 ? page_rate(page, sum->base.summary.median).text : "");
        TABLE_ADD(&table, isnan(share) ? "" : label("%.0f%%", 100 * share).text,
                  has_variants ? "" : sum_value(sum->sum).text, error == 0 ? "0" : label("%.0e", error).text,
                  has_variants  ? sum_variant(sum).text
                  : sum->cached ? "cache"
                                : "");
    }
    table_print(page, &table);
    const Title lesson = sum_lesson(series);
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
        Colour colour;
    } steps[] = {{1.05, "█", "#", COLOUR_GREEN},
                 {1.25, "▓", "+", COLOUR_CYAN},
                 {2, "▒", ":", COLOUR_YELLOW},
                 {INFINITY, "░", ".", COLOUR_RED}};
    const HeatMap *const map = context;
    const SumResult *const cell = map->cells[row][column];
    if (cell == NULL) {
        TABLE_ADD(table, "-");
        return;
    }
    size_t step = 0;
    while (step + 1 < COUNT_OF(steps) && cell->time_ns > steps[step].within * map->best->time_ns) {
        step++;
    }
    table_add(table, steps[step].colour, "%s%.1f %s", cell == map->best ? "*" : "", cell->time_ns / 1e3,
              page->options.utf8 ? steps[step].shade : steps[step].plain);
}

static void text_heat_maps(const Page *page, ResultList series) {
    for (size_t next = 0; next < series.count;) {
        HeatMap map;
        sums_next_heat_map(series, &next, &map);
        page_heading(page, "%s; %s elements, %s, us by block size", sum_series_title(map.best).text,
                     sum_length(sum_elements(map.best)).text, result_name(series, &map.best->base).text);
        page_grid(page, &map.grid, write_heat_cell);
        page_paragraph(page, COLOUR_PLAIN, "  ",
                       "* the best, %s %s. Shades: within 5%%, 25%% and twice its time, and beyond.",
                       page_rate(page, map.best->base.summary.median).text, page_rate_unit(page).text);
    }
}

static void text_crossovers(const Page *page) {
    Table table = {.alignment = "lll"};
    TABLE_ADD(&table, "", "against", "");
    FOR_EACH(crossover, page->report->crossovers, page->report->crossover_count) {
        TABLE_ADD(&table, crossover_case(crossover).text,
                  crossover->against_best ? "the best CPU method" : "one scalar thread",
                  crossover_answer(crossover).text);
    }
    table_print_under(page, "Lengths at which the GPU wins, counting the launch and the wait", &table);
}

static void text_series(const Page *page, ResultList series) {
    (sum_is_on_heat_map(sum_at(series, 0)) ? text_heat_maps : text_table)(page, series);
}

void text_sums(const Page *page) {
    sums_for_each_series(page, text_series);
    bool has_table = false;
    FOR_EACH_RESULT(sum, page->report, as_sum) {
        has_table = has_table || (result_is_ok(sum) && !sum_is_on_heat_map(sum));
    }
    if (has_table) {
        page_gap(page);
        page_paragraph(page, COLOUR_PLAIN, "  ",
                       "Medians; the error is relative to the true sum. On a GPU, limit is the share of "
                       "clock x bus width, and a time is one of many calls back to back, except for -wait, "
                       "-upload and -pageable, which are what one caller waits.");
    }
    text_crossovers(page);
}
