/* The sums: rate against length with the crossovers, bars where there is one length, and heat maps. */
#include "render/html/heat.h"
#include "render/html/plot.h"
#include "render/sums.h"

#include <string.h>

static bool is_finish(const Reading *reading) {
    return strcmp(reading_text(reading, "experiment"), "finish") == 0;
}

static Curve *curve_named(Plot *plot, Label name) {
    for (size_t i = 0; i < plot->curve_count; i++) {
        if (strcmp(plot->curves[i].name.text, name.text) == 0) {
            return &plot->curves[i];
        }
    }
    return plot_start_curve(plot, name);
}

static Landmark describe_crossover(const Report *report, const Crossover *crossover) {
    Landmark landmark = {.x = crossover->wins == CROSSOVER_FROM ? crossover->elements : 0};
    TEXT_SET(landmark.text, "%s, beats %s: %s elements", crossover_case(report, crossover).text,
             crossover->against_best ? "the best CPU method" : "one scalar thread",
             crossover_answer(crossover).text);
    return landmark;
}

static void draw_lengths(const Page *page, Readings series) {
    const Report *const report = page->report;
    Plot plot = {.title = label("Rate by number of elements; both scales are logarithmic"),
                 .x = {.quantity = QUANTITY_LENGTH, .logarithmic = true},
                 .y = {.quantity = QUANTITY_RATE, .logarithmic = true}};
    for (size_t i = 0; i < series.count; i++) {
        const Reading *const reading = series.readings[i];
        plot_add(&plot, curve_named(&plot, ladder_name(report, reading)), sum_fact(reading, "elements"),
                 reading->summary.median);
    }
    for (size_t i = 0; i < report->crossover_count; i++) {
        const Crossover *const crossover = &report->crossovers[i];
        if (readings_share_vector(&report->readings[crossover->reading], series.readings[0])) {
            *APPEND(plot.landmarks, plot.landmark_count) = describe_crossover(report, crossover);
        }
    }
    plot_draw(page, &plot);
}

static void draw_methods(const Page *page, Readings series) {
    for (size_t next = 0; next < series.count;) {
        const Reading *const first = series.readings[next];
        Bars bars = {.axis = {.quantity = QUANTITY_RATE}};
        for (; next < series.count && series.readings[next]->bytes == first->bytes; next++) {
            const Reading *const reading = series.readings[next];
            BarRow *const row = APPEND(bars.rows, bars.count);
            *row = (BarRow){.name = ladder_name(page->report, reading),
                            .series = reading->device != HOST,
                            .value = reading->summary.median};
            TEXT_SET(row->remark.text, "%s",
                     is_finish(reading) ? sum_variant(reading).text : ladder_marks(reading).text);
            TEXT_SET(row->hover.text, ", %s a call",
                     quantity_text(page, QUANTITY_TIME, sum_fact(reading, "time_ns")).text);
        }
        html_element(page, "h3", "%s elements, %s",
                     quantity_text(page, QUANTITY_LENGTH, sum_fact(first, "elements")).text,
                     page_rate_unit(page).text);
        bars_draw(page, &bars);
    }
}

static void describe_shape(const Page *page, const void *context, size_t row, size_t column, Tile *tile) {
    const HeatMap *const map = context;
    const Reading *const cell = map->cells[row][column];
    if (cell != NULL) {
        *tile = (Tile){.kind = TILE_FIGURE,
                       .flags = cell == map->best ? BIT(FLAG_BEST) : 0,
                       .value = cell->summary.median,
                       .text = cell->summary.median > 0 ? page_rate(page, cell->summary.median) : label("0")};
        TEXT_SET(tile->hover, "%s %s, block %s: %s, %s a call", map->row_key, map->rows[row].text,
                 map->columns[column].text, quantity_text(page, QUANTITY_RATE, tile->value).text,
                 quantity_text(page, QUANTITY_TIME, sum_fact(cell, "time_ns")).text);
    }
}

static void draw_heat_maps(const Page *page, Readings series) {
    html_raw(page, "<div class=\"maps\">\n");
    for (size_t next = 0; next < series.count;) {
        HeatMap map;
        sums_next_heat_map(series, &next, &map);
        const Label title =
            label("%s, %s elements, %s by block size", ladder_name(page->report, map.best).text,
                  quantity_text(page, QUANTITY_LENGTH, sum_fact(map.best, "elements")).text,
                  page_rate_unit(page).text);
        heat_draw(page, &(Heat){title.text,
                                map.row_key,
                                map.rows,
                                map.columns,
                                map.row_count,
                                map.column_count,
                                QUANTITY_RATE,
                                false,
                                describe_shape,
                                &map,
                                {{0}}});
    }
    html_raw(page, "</div>\n");
}

void html_sums(const Page *page) {
    SumSeries all = sums_gather(page->report);
    for (size_t i = 0; i < all.count; i++) {
        const Readings series = all.series[i];
        const Reading *const first = series.readings[0];
        html_raw(page, "<section class=\"sums\">\n");
        html_element(page, "h2", "%s", sum_series_title(first).text);
        if (sums_form_heat_maps(series)) {
            draw_heat_maps(page, series);
        } else if (is_finish(first) || first->bytes == series.readings[series.count - 1]->bytes) {
            draw_methods(page, series);
        } else {
            draw_lengths(page, series);
        }
        const ReadingTitle lesson = sum_lesson(series);
        if (lesson.text[0] != '\0') {
            html_element(page, "p class=\"remark\"", "%s", lesson.text);
        }
        html_raw(page, "</section>\n");
    }
    sums_free(&all);
}
