/* The sums: rate against length with the crossovers, bars where there is one length, and heat maps. */
#include "render/html/heat.h"
#include "render/html/plot.h"
#include "render/sums.h"

#include <string.h>

static Curve *curve_named(Plot *plot, Label name) {
    for (size_t i = 0; i < plot->curve_count; i++) {
        if (strcmp(plot->curves[i].name.text, name.text) == 0) {
            return &plot->curves[i];
        }
    }
    return plot_start_curve(plot, name);
}

static Annotation describe_crossover(const Crossover *crossover) {
    Annotation annotation = {.x = crossover->wins == CROSSOVER_FROM ? crossover->elements : 0};
    TEXT_SET(annotation.text, "%s, beats %s: %s elements", crossover_case(crossover).text,
             crossover->against_best ? "the best CPU method" : "one scalar thread",
             crossover_answer(crossover).text);
    return annotation;
}

static void draw_lengths(const Page *page, ResultList series) {
    const Report *const report = page->report;
    Plot plot = {.title = label("Rate by number of elements; both scales are logarithmic"),
                 .x = {.quantity = QUANTITY_LENGTH, .logarithmic = true},
                 .y = {.quantity = QUANTITY_RATE, .logarithmic = true}};
    for (size_t i = 0; i < series.count; i++) {
        const SumResult *const sum = sum_at(series, i);
        plot_add(&plot, curve_named(&plot, result_name(series, &sum->base)), sum_elements(sum),
                 sum->base.summary.median);
    }
    const SumResult *const first = sum_at(series, 0);
    FOR_EACH(crossover, report->crossovers, report->crossover_count) {
        if (crossover->type == first->params.vector.type && crossover->data == first->params.vector.data &&
            crossover->experiment == first->experiment) {
            *APPEND(plot.annotations, plot.annotation_count) = describe_crossover(crossover);
        }
    }
    plot_draw(page, &plot);
}

static void draw_methods(const Page *page, ResultList series) {
    for (size_t next = 0; next < series.count;) {
        const SumResult *const first = sum_at(series, next);
        Bars bars = {.axis = {.quantity = QUANTITY_RATE}};
        for (; next < series.count && sum_at(series, next)->bytes == first->bytes; next++) {
            const SumResult *const sum = sum_at(series, next);
            BarRow *const row = APPEND(bars.rows, bars.count);
            *row = (BarRow){.name = result_name(series, &sum->base),
                            .series = is_gpu(sum->device),
                            .value = sum->base.summary.median};
            TEXT_SET(row->remark.text, "%s",
                     sum->experiment == EXPERIMENT_FINISH ? sum_variant(sum).text
                     : sum->cached                        ? "cached"
                                                          : "");
            JOIN_INTO(row->remark.text, ", ", quantity_text(page, QUANTITY_TIME, sum->time_ns).text);
            TEXT_SET(row->hover.text, ", %s a call", quantity_text(page, QUANTITY_TIME, sum->time_ns).text);
        }
        FOR_EACH_RESULT(sum, page->report, as_sum) {
            if (cause_is_fault(sum->base.cause) && sums_share_vector(sum, first) &&
                sum->bytes == first->bytes) {
                *APPEND(bars.rows, bars.count) = (BarRow){.name = result_name(series, &sum->base),
                                                          .instead = excerpt(cause_status(sum->base.cause)),
                                                          .series = is_gpu(sum->device)};
            }
        }
        page->frames->caption(page, "h3",
                              label("%s elements, %s",
                                    quantity_text(page, QUANTITY_LENGTH, sum_elements(first)).text,
                                    page_rate_unit(page).text)
                                  .text);
        bars_draw(page, &bars);
    }
    frame_arrange(page, "<ul class=\"legend\">\n");
    bars_key_sides(page, series);
    frame_arrange(page, "</ul>\n");
}

static void describe_shape(const Page *page, const void *context, size_t row, size_t column, Tile *tile) {
    const HeatMap *const map = context;
    const SumResult *const cell = map->cells[row][column];
    if (cell != NULL) {
        *tile = (Tile){.kind = TILE_FIGURE,
                       .flags = cell == map->best ? BIT(FLAG_BEST) : 0,
                       .value = cell->base.summary.median,
                       .text = cell->base.summary.median > 0 ? page_rate(page, cell->base.summary.median)
                                                             : label("0")};
        TEXT_SET(tile->hover, "%s %s, block %s: %s, %s a call", map->grid.corner, map->rows[row].text,
                 map->columns[column].text, quantity_text(page, QUANTITY_RATE, tile->value).text,
                 quantity_text(page, QUANTITY_TIME, cell->time_ns).text);
    }
}

static void draw_heat_maps(const Page *page, ResultList series) {
    frame_arrange(page, "<div class=\"maps\">\n");
    for (size_t next = 0; next < series.count;) {
        HeatMap map;
        sums_next_heat_map(series, &next, &map);
        const Label title = label(
            "%s, %s elements, %s by block size", result_name(series, &map.best->base).text,
            quantity_text(page, QUANTITY_LENGTH, sum_elements(map.best)).text, page_rate_unit(page).text);
        heat_draw(page, &(Heat){title.text, map.grid, QUANTITY_RATE, .describe = describe_shape});
    }
    frame_arrange(page, "</div>\n");
}

static void draw_series(const Page *page, ResultList series) {
    const SumResult *const first = sum_at(series, 0);
    page->frames->open_section(page, "class=\"sums\"", sum_series_title(first).text);
    if (sum_is_on_heat_map(first)) {
        draw_heat_maps(page, series);
    } else if (first->experiment == EXPERIMENT_FINISH ||
               first->bytes == sum_at(series, series.count - 1)->bytes) {
        draw_methods(page, series);
    } else {
        draw_lengths(page, series);
    }
    html_remark(page, sum_lesson(series).text);
    frame_close_section(page);
}

void html_sums(const Page *page) {
    sums_for_each_series(page, draw_series);
}
