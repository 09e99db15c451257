/* What goes around a drawing. A page leaves the placing to the browser, and an SVG file does it itself. */
#pragma once

#include "render/page.h"

/* In pixels. */
#define PLOT_HEIGHT 250
#define BAR_ROW_HEIGHT 24
#define BAR_SCALE_HEIGHT 18

/* An entry of a legend: a small drawing between two texts. */
typedef struct {
    bool is_ramp;
    const char *classes, *view_box;
    const char *before, *text, *remark; /* any may be NULL */
} LegendKey;

/* The texts beside a bar. */
typedef struct {
    uint32_t series;
    const char *name, *remark, *figure;
} BarTexts;

/* Between an `open` and its `close` goes SVG. All the texts are escaped. */
struct Frames {
    /* For the tags that only arrange a page. */
    void (*arrange)(const Page *page, const char *tags);
    void (*open_section)(const Page *page, const char *attribute, const char *title);
    void (*caption)(const Page *page, const char *tag, const char *text);
    void (*remark)(const Page *page, const char *text);
    /* A figure's classes apply to its drawing and its legend. */
    void (*open_figure)(const Page *page, const char *classes);
    void (*close_figure)(const Page *page);
    /* A drawing of a fixed size. */
    void (*open_canvas)(const Page *page, double width, double height);
    void (*close_canvas)(const Page *page);
    /* The area within a plot's axes. Returns its width, in units that need not be pixels. */
    double (*open_plot)(const Page *page, const char *x_title, const char *y_title);
    void (*close_plot)(const Page *page);
    /* The area of one bar or, for NULL, of the scale above the bars. */
    void (*open_bar)(const Page *page, const BarTexts *texts);
    void (*close_bar)(const Page *page, const BarTexts *texts);
    void (*open_key)(const Page *page, const LegendKey *key);
    void (*close_key)(const Page *page, const LegendKey *key);
};

extern const Frames html_frames;

static inline void frame_arrange(const Page *page, const char *tags) {
    page->frames->arrange(page, tags);
}

static inline void frame_open_section(const Page *page, const char *id, const char *title) {
    page->frames->open_section(page, label("id=\"%s\"", id).text, title);
}

static inline void frame_close_section(const Page *page) {
    frame_arrange(page, "</section>\n");
}

/* A paragraph under a drawing, unless the text is empty. */
static inline void html_remark(const Page *page, const char *text) {
    if (text[0] != '\0') {
        page->frames->remark(page, text);
    }
}
