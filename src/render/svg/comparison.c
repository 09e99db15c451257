/* Two runs as each path's new figure against its old one; a fleet as a map of its nodes, and its outliers. */
#include "render/comparison.h"

#include "render/html/lettering.h"
#include "render/html/plot.h"
#include "render/svg/svg.h"

/* In pixels. */
#define CELL_SIDE 20
#define CELL_GAP 3
#define CELL_NAME_MAX_WIDTH 220

/* Among the series of drawings.css. */
enum { SERIES_BLUE, SERIES_RED, SERIES_GREEN };

static Label figure_with_unit(const Page *page, const char *unit, double value) {
    Label text = compared_figure(page, unit, value);
    JOIN_INTO(text.text, " ", strcmp(unit, "GB/s") == 0 && !isnan(value) ? page_rate_unit(page).text : "");
    return text;
}

/* Paths differ a hundredfold, so each bar is a share of what it is held against. */
static BarRow *add_share(Bars *bars, const char *name, uint32_t series, double percent) {
    BarRow *const row = APPEND(bars->rows, bars->count);
    *row = (BarRow){.name = excerpt(name), .series = series, .value = 100 + percent};
    axis_include(&bars->axis, 100);
    return row;
}

static void add_path(const Page *page, Bars *bars, const ComparedPath *path) {
    const uint32_t series = path->outcome <= CHANGE_WORSE    ? SERIES_RED
                            : path->outcome <= CHANGE_MENDED ? SERIES_GREEN
                                                             : SERIES_BLUE;
    BarRow *const row = add_share(bars, path->path, series, path->percent);
    const Label old = figure_with_unit(page, path->unit, path->old.value);
    const Label new = figure_with_unit(page, path->unit, path->new.value);
    row->instead = isnan(path->percent) ? excerpt(change_names[path->outcome]) : (Label){{0}};
    TEXT_SET(row->remark.text, "%s: %s, now %s", change_names[path->outcome],
             old.text[0] != '\0' ? old.text : path->old.status,
             new.text[0] != '\0' ? new.text : path->new.status);
}

static void draw_pair(const Page *page, const Comparison *comparison) {
    page_paragraph(page, COLOUR_PLAIN, "old: ", "%s %s %s", comparison->old.file, comparison->old.host,
                   comparison->old.started);
    page_paragraph(page, COLOUR_PLAIN, "new: ", "%s %s %s", comparison->new.file, comparison->new.host,
                   comparison->new.started);
    Bars bars = {.axis = {.quantity = QUANTITY_PERCENT}};
    for (Change change = 0; change <= CHANGE_SAME; change++) {
        FOR_EACH(path, comparison->paths, comparison->path_count) {
            if (path->outcome == change && bars.count < SVG_BARS_MAX) {
                add_path(page, &bars, path);
            }
        }
    }
    if (bars.count > 0) {
        page_heading(page, "New figure as a percentage of the old, gravest change first");
        bars_draw(page, &bars);
        svg_note_omitted(page, bars.count, comparison->path_count);
    }
}

static void draw_cell(const Page *page, const FleetHost *host, Point corner, double width) {
    Label text = excerpt(host_state_signs[host->state]);
    JOIN_INTO(text.text, " ", width > CELL_SIDE ? host->name : "");
    html_raw(page, "<g class=\"node-%s\">", host_state_names[host->state]);
    html_element(page, "title", "%s: %s", host->name, host_state_names[host->state]);
    html_raw(page, "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%d\" rx=\"3\"/>", corner.x, corner.y,
             width, CELL_SIDE);
    html_label(page, "middle", corner.x + width / 2, corner.y + CELL_SIDE / 2.0,
               lettering_shorten(text.text, LETTER_SIZE, width).text);
    html_raw(page, "</g>\n");
}

static void draw_map(const Page *page, const FleetSummary *summary) {
    double width = CELL_SIDE;
    FOR_EACH(host, summary->hosts, summary->count <= NAMED_CELLS ? summary->count : 0) {
        width = CLAMP(ceil(lettering_width(host->name, LETTER_SIZE)) + CELL_SIDE, width, CELL_NAME_MAX_WIDTH);
    }
    const size_t columns = (size_t)(SHEET_WIDTH / (width + CELL_GAP));
    page->frames->open_canvas(page, SHEET_WIDTH,
                              (double)divide_up(summary->count, columns) * (CELL_SIDE + CELL_GAP));
    for (size_t i = 0; i < summary->count; i++) {
        const size_t row = i / columns;
        const Point corner = {(double)(i % columns) * (width + CELL_GAP),
                              (double)row * (CELL_SIDE + CELL_GAP)};
        draw_cell(page, &summary->hosts[i], corner, width);
    }
    page->frames->close_canvas(page);
}

static void draw_outliers(const Page *page, const Comparison *comparison) {
    Bars bars = {.axis = {.quantity = QUANTITY_PERCENT}};
    FOR_EACH(outlier, comparison->outliers, MIN(comparison->outlier_count, SVG_BARS_MAX)) {
        BarRow *const row = add_share(&bars, outlier->host, SERIES_RED, outlier->percent);
        TEXT_SET(row->remark.text, "%s: %s against %s", outlier->path,
                 figure_with_unit(page, outlier->unit, outlier->value).text,
                 figure_with_unit(page, outlier->unit, outlier->median).text);
    }
    if (bars.count > 0) {
        page_heading(page, "Outliers, as a percentage of the median of like nodes");
        bars_draw(page, &bars);
        svg_note_omitted(page, bars.count, comparison->outlier_count);
    }
}

static void draw_fleet(const Page *page) {
    FleetSummary summary = fleet_summarise(page->report);
    if (summary.count > 0) {
        page_heading(page, "Nodes, by name");
        draw_map(page, &summary);
        Label counts = {{0}};
        for (HostState state = 0; state < HOST_STATE_COUNT; state++) {
            const Label count =
                label("%zu %s%s", summary.counts[state], host_state_names[state],
                      state != HOST_SOUND ? label(" (%s)", host_state_signs[state]).text : "");
            JOIN_INTO(counts.text, ", ", summary.counts[state] > 0 ? count.text : "");
        }
        page_remark(page, "", counts.text);
        draw_outliers(page, &page->report->comparison);
    }
    fleet_summary_free(&summary);
}

void svg_comparison(const Page *page) {
    if (page->report->comparison.mode == COMPARISON_FLEET) {
        draw_fleet(page);
    } else if (page->report->comparison.mode == COMPARISON_PAIR) {
        draw_pair(page, &page->report->comparison);
    }
}
