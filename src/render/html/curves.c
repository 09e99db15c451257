#include "render/html/plot.h"

#include <stdlib.h>

/* In pixels. */
#define ANNOTATION_PITCH 19
/* The most steps that leave room for their labels. */
#define X_STEPS 7
#define Y_STEPS 6
/* On a longer curve, whole marks would hide the line. */
#define SPARSE_POINTS 24

/* A circle, a square, two triangles, a diamond, a plus, a cross and a third triangle. */
static const char *const shapes[] = {
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "M-3.5-3.5h7v7h-7z",
    "M0-5L5 4H-5z",
    "M0 5L5-4H-5z",
    "M0-5L5 0L0 5L-5 0z",
    "M-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
    "M-5-3L-3-5L0-2L3-5L5-3L2 0L5 3L3 5L0 2L-3 5L-5 3L-2 0z",
    "M5 0L-4 5V-5z",
};

Curve *plot_start_curve(Plot *plot, Label name) {
    Curve *const curve = APPEND(plot->curves, plot->curve_count);
    curve->name = name;
    return curve;
}

void plot_add(Plot *plot, Curve *curve, double x, double y) {
    if (is_figure(x) && is_figure(y)) {
        *APPEND(curve->points, curve->count) = (Point){x, y};
        axis_include(&plot->x, x);
        axis_include(&plot->y, y);
    }
}

/* In percent of the width, and pixels from the top. */
static Point place(const Plot *plot, Point point) {
    return (Point){100 * axis_share(&plot->x, point.x), PLOT_HEIGHT * (1 - axis_share(&plot->y, point.y))};
}

static void draw_curve(const Page *page, const Plot *plot, const Curve *curve, size_t series, double width) {
    html_raw(
        page,
        "<g class=\"s%zu%s\"><svg viewBox=\"0 0 %g %d\" preserveAspectRatio=\"none\"><polyline points=\"",
        series, curve->count > SPARSE_POINTS ? " dense" : "", width, PLOT_HEIGHT);
    for (size_t i = 0; i < curve->count; i++) {
        const Point at = place(plot, curve->points[i]);
        html_raw(page, "%.2f,%.1f ", at.x * width / 100, at.y);
    }
    html_raw(page, "\"/></svg>\n");
    for (size_t i = 0; i < curve->count; i++) {
        const Point *const point = &curve->points[i];
        const Point at = place(plot, *point);
        html_raw(page, "<svg x=\"%.2f%%\" y=\"%.1f\"><path class=\"point\" d=\"%s\">", at.x, at.y,
                 shapes[series]);
        html_element(page, "title", "%s at %s: %s", curve->name.text,
                     quantity_text(page, plot->x.quantity, point->x).text,
                     quantity_text(page, plot->y.quantity, point->y).text);
        html_raw(page, "</path></svg>");
    }
    html_raw(page, "</g>\n");
}

static void draw_axes(const Page *page, const Plot *plot) {
    axis_draw_grid(page, &plot->x);
    axis_draw_labels(page, &plot->x, PLOT_HEIGHT + 16);
    for (size_t i = 0; i < plot->y.tick_count; i++) {
        const double y = place(plot, (Point){.y = plot->y.ticks[i]}).y;
        html_raw(page, "<line class=\"grid\" x2=\"100%%\" y1=\"%.1f\" y2=\"%.1f\"/>", y, y);
        html_label(page, "faint end", -9, y, axis_tick_text(page, &plot->y, i).text);
    }
    /* On a sheet, the axis's title has the unit. */
    if (plot->y.quantity == QUANTITY_RATE && page->sheet == NULL) {
        html_label(page, "faint end", -9, -18, page_rate_unit(page).text);
    }
}

/* Each annotation's number has its own height, since two may have the same x. */
static void draw_annotations(const Page *page, const Plot *plot) {
    for (size_t i = 0; i < plot->annotation_count; i++) {
        if (!is_figure(plot->annotations[i].x)) {
            continue;
        }
        const double y = ANNOTATION_PITCH * (double)(i % (PLOT_HEIGHT / ANNOTATION_PITCH));
        html_raw(page, "<svg class=\"landmark\" x=\"%.2f%%\">",
                 100 * axis_share(&plot->x, plot->annotations[i].x));
        html_element(page, "title", "%s", plot->annotations[i].text);
        html_raw(page, "<path d=\"M0 0V%d\"/><circle cy=\"%.0f\" r=\"8\"/>", PLOT_HEIGHT, y);
        html_label(page, "middle", 0, y, label("%zu", i + 1).text);
        html_raw(page, "</svg>\n");
    }
}

static void write_legend(const Page *page, const Plot *plot, const Curve *curves, size_t count) {
    frame_arrange(page, "<ul class=\"legend\">\n");
    for (size_t i = 0; i < count; i++) {
        const Label series = label("s%zu", i);
        const LegendKey key = {.classes = series.text,
                               .view_box = "-12 -7 24 14",
                               .text = curves[i].name.text,
                               .remark = curves[i].remark.text};
        page->frames->open_key(page, &key);
        html_raw(page, "<polyline points=\"-12,0 12,0\"/><path class=\"point\" d=\"%s\"/>", shapes[i]);
        page->frames->close_key(page, &key);
    }
    frame_arrange(page, "</ul>\n");
    for (size_t i = 0; i < plot->annotation_count; i++) {
        LongLabel text;
        TEXT_SET(text.text, "(%zu) %s", i + 1, plot->annotations[i].text);
        html_remark(page, text.text);
    }
}

void plot_draw(const Page *page, Plot *plot) {
    axis_finish(page, &plot->x, X_STEPS);
    axis_finish(page, &plot->y, Y_STEPS);
    for (size_t first = 0; first < plot->curve_count; first += COUNT_OF(shapes)) {
        const size_t count = MIN(plot->curve_count - first, COUNT_OF(shapes));
        page->frames->open_figure(page, "plot");
        page->frames->caption(page, "figcaption",
                              label("%s%s", plot->title.text, first > 0 ? ", continued" : "").text);
        const double width =
            page->frames->open_plot(page, axis_title(page, &plot->x).text, axis_title(page, &plot->y).text);
        draw_axes(page, plot);
        draw_annotations(page, plot);
        for (size_t i = 0; i < count; i++) {
            draw_curve(page, plot, &plot->curves[first + i], i, width);
        }
        page->frames->close_plot(page);
        write_legend(page, plot, plot->curves + first, count);
        page->frames->close_figure(page);
    }
    for (size_t i = 0; i < plot->curve_count; i++) {
        free(plot->curves[i].points);
    }
    free(plot->curves);
    free(plot->annotations);
}
