/* The latency ladder, its curves and the matrix of cores. */
#include "render/html/heat.h"
#include "render/html/plot.h"
#include "render/ladder.h"

#include <math.h>
#include <stdlib.h>

static void add_rung(const Page *page, Bars *bars, Label name, const LatencyResult *rung) {
    BarRow *const row = APPEND(bars->rows, bars->count);
    *row = (BarRow){.name = name,
                    .remark = ladder_marks(rung),
                    .series = is_gpu(rung->device),
                    .value = rung->base.summary.median,
                    .low = rung->base.summary.median,
                    .high = rung->base.summary.p99,
                    .quoted = rung->quoted_ns};
    if (is_figure(rung->cycles)) {
        TEXT_APPEND(row->hover.text, ", %.1f cycles", rung->cycles);
    }
    if (is_figure(row->high)) {
        TEXT_APPEND(row->hover.text, ", p99 %s", quantity_text(page, QUANTITY_TIME, row->high).text);
    }
    TEXT_APPEND(row->hover.text, ". %s", ladder_description(rung).text);
}

static void draw_rungs(const Page *page) {
    const ResultList rungs = ladder_rungs(page->report);
    Bars bars = {.axis = {.quantity = QUANTITY_TIME, .logarithmic = true}};
    axis_include(&bars.axis, LADDER_FLOOR_NS);
    for (size_t i = 0; i < rungs.count; i++) {
        add_rung(page, &bars, result_name(rungs, rungs.items[i]), as_latency(rungs.items[i]));
    }
    FOR_EACH_RESULT(rung, page->report, as_latency) {
        if (cause_is_fault(rung->base.cause) && latency_is_on_ladder(rung)) {
            *APPEND(bars.rows, bars.count) = (BarRow){.name = result_name(rungs, &rung->base),
                                                      .remark = ladder_marks(rung),
                                                      .instead = excerpt(cause_status(rung->base.cause)),
                                                      .series = is_gpu(rung->device)};
        }
    }
    if (bars.count > 0) {
        frame_open_section(page, "ladder", "Latency ladder");
        page->frames->caption(page, "h3", "Medians, on a logarithmic scale");
        bars_draw(page, &bars);
        frame_arrange(page, "<ul class=\"legend\">\n");
        bars_key_sides(page, rungs);
        bars_key_whisker(page, "up to the 99th percentile");
        bars_key_quoted(page, "quoted, not measured here");
        frame_arrange(page, "</ul>\n");
        LongLabel credit;
        TEXT_SET(credit.text, "Quoted figures are from %s.", ladder_credit);
        html_remark(page, credit.text);
        frame_close_section(page);
    }
    free(rungs.items);
}

static void draw_curves(const Page *page) {
    Plot plot = {.title = label("Median of one load; both scales are logarithmic"),
                 .x = {.quantity = QUANTITY_SIZE, .logarithmic = true},
                 .y = {.quantity = QUANTITY_TIME, .logarithmic = true}};
    FOR_HOST_AND_GPUS(device, page->report->device_count) {
        const ResultList points = ladder_curve(page->report, device);
        Curve *const curve =
            points.count == 0
                ? NULL
                : plot_start_curve(&plot, is_host(device) ? label("CPU") : endpoint_name(device));
        for (size_t i = 0; i < points.count; i++) {
            plot_add(&plot, curve, (double)as_latency(points.items[i])->bytes,
                     points.items[i]->summary.median);
        }
        free(points.items);
    }
    if (plot.curve_count > 0) {
        frame_open_section(page, "curves", "Latency by working set");
        plot_draw(page, &plot);
        frame_close_section(page);
    }
}

/* A pair is measured once, so only the lower half is drawn, and the first core has no row. */
static void describe_pair(const Page *page, const void *context, size_t row, size_t column, Tile *tile) {
    const CoreMatrix *const matrix = context;
    const double ns = matrix->ns[(row + 1) * matrix->count + column];
    if (column <= row && !isnan(ns)) {
        *tile = (Tile){.kind = TILE_FIGURE, .value = ns, .text = label("%.0f", ns)};
        TEXT_SET(tile->hover, "cores %zu and %zu: %s", column, row + 1,
                 quantity_text(page, QUANTITY_TIME, ns).text);
    }
}

static void draw_cores(const Page *page) {
    const CoreMatrix matrix = ladder_cores(page->report);
    if (matrix.count > 1) {
        frame_open_section(page, "cores", "Core to core");
        const LabelledGrid grid = {"core",           matrix.names + 1, matrix.names,
                                   matrix.count - 1, matrix.count - 1, &matrix};
        heat_draw(page, &(Heat){"ns, one way", grid, QUANTITY_TIME, .describe = describe_pair});
        frame_close_section(page);
    }
    free(matrix.names);
    free(matrix.ns);
}

void html_ladder(const Page *page) {
    draw_rungs(page);
    draw_curves(page);
    draw_cores(page);
}
