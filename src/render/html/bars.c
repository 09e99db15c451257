#include "render/html/plot.h"

#include <stdlib.h>

/* A logarithmic axis is best read with a tick at each power of ten. */
#define LINEAR_STEPS 6
#define LOGARITHMIC_STEPS 12
/* An SVG file has room for the labels of so many. */
#define SHEET_STEPS 7
#define SWATCH "M-10-5h20v10h-20z"
#define DIAMOND "M0-6L6 0L0 6L-6 0z"

static void draw_scale(const Page *page, const Axis *axis) {
    page->frames->open_bar(page, NULL);
    axis_draw_labels(page, axis, BAR_SCALE_HEIGHT / 2.0);
    page->frames->close_bar(page, NULL);
}

static void draw_marks(const Page *page, const Axis *axis, const BarRow *row) {
    html_raw(page, "<svg y=\"50%%\"><rect class=\"bar\" y=\"-6\" height=\"12\" rx=\"2\" width=\"%.2f%%\"/>",
             100 * axis_share(axis, row->value));
    if (is_figure(row->low) && is_figure(row->high)) {
        const double ends[] = {100 * axis_share(axis, row->low), 100 * axis_share(axis, row->high)};
        html_raw(page, "<line class=\"whisker\" x1=\"%.2f%%\" x2=\"%.2f%%\"/>", ends[0], ends[1]);
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            html_raw(page, "<svg x=\"%.2f%%\"><path class=\"whisker\" d=\"M0-4V4\"/></svg>", ends[i]);
        }
    }
    if (is_figure(row->quoted)) {
        html_raw(page, "<svg x=\"%.2f%%\"><path class=\"quoted\" d=\"" DIAMOND "\">",
                 100 * axis_share(axis, row->quoted));
        html_element(page, "title", "quoted, not measured here: %s",
                     quantity_text(page, axis->quantity, row->quoted).text);
        html_raw(page, "</path></svg>");
    }
    html_raw(page, "</svg>");
}

static void draw_row(const Page *page, const Axis *axis, const BarRow *row) {
    const Label value =
        row->instead.text[0] != '\0' ? row->instead : quantity_text(page, axis->quantity, row->value);
    const BarTexts texts = {row->series, row->name.text, row->remark.text, value.text};
    page->frames->open_bar(page, &texts);
    html_raw(page, "<g>");
    html_element(page, "title", "%s: %s%s", row->name.text, value.text, row->hover.text);
    axis_draw_grid(page, axis);
    draw_marks(page, axis, row);
    html_raw(page, "</g>");
    page->frames->close_bar(page, &texts);
}

void bars_draw(const Page *page, Bars *bars) {
    Axis *const axis = &bars->axis;
    for (size_t i = 0; i < bars->count; i++) {
        axis_include(axis, bars->rows[i].value);
        axis_include(axis, bars->rows[i].high);
        axis_include(axis, bars->rows[i].quoted);
    }
    axis_finish(page, axis,
                !axis->logarithmic    ? LINEAR_STEPS
                : page->sheet != NULL ? SHEET_STEPS
                                      : LOGARITHMIC_STEPS);
    frame_arrange(page, "<div class=\"bars\">\n");
    draw_scale(page, axis);
    for (size_t i = 0; i < bars->count; i++) {
        draw_row(page, axis, &bars->rows[i]);
    }
    frame_arrange(page, "</div>\n");
    free(bars->rows);
}

static void write_key(const Page *page, const char *kind, const char *outline, const char *meaning) {
    const LegendKey key = {.view_box = "-12 -7 24 14", .text = meaning};
    page->frames->open_key(page, &key);
    html_raw(page, "<path class=\"%s\" d=\"%s\"/>", kind, outline);
    page->frames->close_key(page, &key);
}

void bars_key_sides(const Page *page, ResultList list) {
    size_t on_gpus = 0;
    FOR_EACH(result, list.items, list.count) {
        on_gpus += is_gpu(result_endpoint(*result, 0));
    }
    if (on_gpus > 0 && on_gpus < list.count) {
        write_key(page, "bar s0", SWATCH, "host");
        write_key(page, "bar s1", SWATCH, "GPU");
    }
}

void bars_key_whisker(const Page *page, const char *meaning) {
    write_key(page, "whisker", "M-9-4V4M-9 0H9M9-4V4", meaning);
}

void bars_key_quoted(const Page *page, const char *meaning) {
    write_key(page, "quoted", DIAMOND, meaning);
}
