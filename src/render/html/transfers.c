/* The transfers: matrices, the bars that compare the APIs, and sweeps. */
#include "render/html/heat.h"
#include "render/html/plot.h"
#include "render/overview.h"
#include "util/units.h"

#include <stdlib.h>

/* Sweeps of every pair of GPUs would bury what follows, so the plots after these are folded away. An SVG file
 * leaves them out. */
#define OPEN_PLOTS 8

/* A failing finding may rest on another method of the cell's path than the best, which the cell shows. */
static const TransferResult *suspect_behind(const Report *report, const TransferResult *cell) {
    const Flow *const flow = &cell->path.flow;
    FOR_EACH_ON_PATH(result, report, flow->from, flow->to) {
        const Path *const path = &result->path;
        if (result->base.suspect && path->mode.api == cell->path.mode.api &&
            path->flow.numa_node == flow->numa_node && path_is_plain_copy(path)) {
            return result;
        }
    }
    return NULL;
}

static void describe_cell(const Page *page, const void *context, size_t row, size_t column, Tile *tile) {
    const TransferResult *const result = overview_cell(page->report, context, row, column);
    if (result == NULL) {
        return;
    }
    const Path *const path = &result->path;
    TEXT_SET(tile->hover, "%s: ", flow_name(&path->flow).text);
    if (!result_is_ok(result)) {
        tile->kind = cause_is_fault(result->base.cause) ? TILE_FAULTY : TILE_SKIPPED;
        tile->text = label("%s", cause_status(result->base.cause));
        TEXT_APPEND(tile->hover, "%s; %s", cause_status(result->base.cause), result->base.reason);
        return;
    }
    const TransferResult *const suspect = suspect_behind(page->report, result);
    const bool is_staged = path->flow.route == ROUTE_STAGED;
    tile->kind = flow_kind(&path->flow) == PATH_WITHIN_GPU ? TILE_LOCAL : TILE_FIGURE;
    tile->flags = (is_staged ? BIT(FLAG_STAGED) : 0) | (suspect != NULL ? BIT(FLAG_SUSPECT) : 0);
    tile->value = result->base.summary.median;
    tile->text = page_rate(page, tile->value);
    TEXT_APPEND(tile->hover, "%s; %s, %s%s%s", quantity_text(page, QUANTITY_RATE, tile->value).text,
                method_names[path->mode.method], format_size(path->bytes).text, is_staged ? ", staged" : "",
                result->cached ? ", may be cached" : "");
    if (is_figure(result->limit)) {
        TEXT_APPEND(tile->hover, "; %.0f%% of the limit", 100 * tile->value / result->limit);
    }
    if (suspect != NULL) {
        TEXT_APPEND(tile->hover, "; a failing finding rests on the %s's %s",
                    method_names[suspect->path.mode.method],
                    quantity_text(page, QUANTITY_RATE, suspect->base.summary.median).text);
    }
}

static void draw_matrix(const Page *page, const PathMatrix *matrix) {
    const Label title = matrix->direction != PATH_PEER
                            ? overview_node_title(page, matrix)
                            : label("%s, %s, from row to column",
                                    overview_api(page->report, matrix->api).text, page_rate_unit(page).text);
    heat_draw(page, &(Heat){title.text, matrix->grid, QUANTITY_RATE, .from_zero = true,
                            .describe = describe_cell, .remark = overview_symmetry(page->report, matrix)});
}

void html_matrices(const Page *page) {
    if (overview_matrices(page, NULL) > 0) {
        frame_open_section(page, "matrices", "Bandwidth");
        frame_arrange(page, "<div class=\"maps\">\n");
        overview_matrices(page, draw_matrix);
        frame_arrange(page, "</div>\n");
        frame_close_section(page);
    }
}

/* A GPU's own memory would flatten every other bar, so it has a scale of its own. */
static void draw_chart_part(const Page *page, const Chart *chart, bool local) {
    Bars bars = {.axis = {.quantity = QUANTITY_RATE}};
    FOR_EACH(row, chart->rows, chart->count) {
        if ((row->kind == PATH_WITHIN_GPU) != local) {
            continue;
        }
        BarRow *const bar = APPEND(bars.rows, bars.count);
        *bar = (BarRow){.name = row->name, .series = row->api, .value = row->rates.median};
        TEXT_SET(bar->remark.text, "%s", overview_api(page->report, row->api).text);
        TEXT_SET(bar->hover.text, " under %s", bar->remark.text);
        if (row->fault != CAUSE_NONE) {
            bar->instead = excerpt(cause_status(row->fault));
            JOIN_INTO(bar->remark.text, ", ",
                      chart->detailed
                          ? ""
                          : label("%zu path%s", row->faulty_paths, plural(row->faulty_paths)).text);
        } else if (!chart->detailed && row->kind != PATH_WITHIN_HOST) {
            bar->low = row->rates.p5;
            bar->high = row->rates.p95;
            TEXT_APPEND(bar->hover.text, "; from %s to %s", page_rate(page, bar->low).text,
                        page_rate(page, bar->high).text);
        }
    }
    if (bars.count > 0) {
        page->frames->caption(page, "h3",
                              label("%s, %s", local ? "Within a GPU, on its own scale" : "Host and links",
                                    page_rate_unit(page).text)
                                  .text);
        bars_draw(page, &bars);
    }
}

void html_api_bars(const Page *page) {
    const Chart chart = overview_chart(page->report);
    if (chart.count > 1) {
        frame_open_section(page, "apis", "Best method for each path, by API");
        draw_chart_part(page, &chart, false);
        draw_chart_part(page, &chart, true);
        if (!chart.detailed) {
            frame_arrange(page, "<ul class=\"legend\">\n");
            bars_key_whisker(page, "from the slowest path of a kind to the fastest; the bar is their median");
            frame_arrange(page, "</ul>\n");
        }
        frame_close_section(page);
    }
    free(chart.rows);
}

/* The method, and whatever else tells this sweep from others of its path and API. */
static Label sweep_name(const Report *report, const Path *path) {
    const TransferMode *const mode = &path->mode;
    const Flow *const flow = &path->flow;
    const Label node = label("node %d", flow->numa_node);
    const char *const words[] = {
        mode->operation != OPERATION_COPY ? operation_names[mode->operation] : "",
        flow_touches_host(flow) && mode->api != API_CPU ? memory_names[mode->memory] : "",
        mode->traffic != TRAFFIC_ALONE ? traffic_names[mode->traffic] : "",
        flow_kind(flow) == PATH_PEER ? route_names[flow->route] : "",
        flow_kind(flow) == PATH_PEER && same_endpoint(flow->initiator, flow->to) ? "pulled" : "",
        flow->numa_node != NO_NODE && report->host.numa_node_count > 1 ? node.text : ""};
    Label name = label("%s", method_names[mode->method]);
    FOR_EACH(word, words, COUNT_OF(words)) {
        JOIN_INTO(name.text, ", ", *word);
    }
    return name;
}

static void plot_sweep(const Page *page, Plot *plot, const Sweep *sweep) {
    Curve *const curve = plot_start_curve(plot, sweep_name(page->report, &sweep->path));
    FOR_EACH(point, sweep->points, sweep->count) {
        plot_add(plot, curve, (double)(*point)->path.bytes, (*point)->base.summary.median);
    }
    curve->remark = label("best %s", page_rate(page, sweep->best).text);
    if (is_figure(sweep->half_bytes)) {
        TEXT_APPEND(curve->remark.text, ", half at %s",
                    quantity_text(page, QUANTITY_SIZE, sweep->half_bytes).text);
    }
}

/* Draws that sweep and the later ones of the same path and API. */
static void draw_sweeps_of_path(const Page *page, size_t first, bool *drawn) {
    const Path *const path = &page->report->sweeps[first].path;
    Plot plot = {.title = label("%s, %s", api_titles[path->mode.api], flow_name(&path->flow).text),
                 .x = {.quantity = QUANTITY_SIZE, .logarithmic = true},
                 .y = {.quantity = QUANTITY_RATE}};
    for (size_t i = first; i < page->report->sweep_count; i++) {
        const Path *const other = &page->report->sweeps[i].path;
        if (other->mode.api == path->mode.api && same_endpoint(other->flow.from, path->flow.from) &&
            same_endpoint(other->flow.to, path->flow.to)) {
            plot_sweep(page, &plot, &page->report->sweeps[i]);
            drawn[i] = true;
        }
    }
    plot_draw(page, &plot);
}

void html_sweeps(const Page *page) {
    const size_t count = page->report->sweep_count;
    if (count == 0) {
        return;
    }
    bool *const drawn = allocate(count, sizeof *drawn);
    size_t plots = 0;
    frame_open_section(page, "sweeps", "Rate by size of copy");
    frame_arrange(page, "<div class=\"plots\">\n");
    for (size_t i = 0; i < count; i++) {
        if (drawn[i]) {
            continue;
        }
        if (plots == OPEN_PLOTS && page->sheet != NULL) {
            html_remark(page,
                        "The other paths are left out; choose some with --from and --to, or see the HTML.");
            break;
        }
        if (plots++ == OPEN_PLOTS) {
            frame_arrange(page,
                          "</div>\n<details>\n<summary>The other paths</summary>\n<div class=\"plots\">\n");
        }
        draw_sweeps_of_path(page, i, drawn);
    }
    frame_arrange(page, plots > OPEN_PLOTS ? "</div>\n</details>\n" : "</div>\n");
    frame_close_section(page);
    free(drawn);
}
