/* The HTML around the drawings. */
#include "render/html/html.h"

/* Below this share of its size, a drawing's text is too small to read. */
#define LEAST_ZOOM 0.8

static void arrange(const Page *page, const char *tags) {
    html_raw(page, "%s", tags);
}

static void caption(const Page *page, const char *tag, const char *text) {
    html_element(page, tag, "%s", text);
}

static void open_section(const Page *page, const char *attribute, const char *title) {
    html_raw(page, "<section %s>\n", attribute);
    caption(page, "h2", title);
}

static void remark(const Page *page, const char *text) {
    caption(page, "p class=\"remark\"", text);
}

static void open_figure(const Page *page, const char *classes) {
    html_raw(page, "<figure class=\"%s\">\n", classes);
}

static void close_figure(const Page *page) {
    html_raw(page, "</figure>\n");
}

/* It shrinks a little on a narrow screen, and then scrolls. */
static void open_canvas(const Page *page, double width, double height) {
    html_raw(page,
             "<div class=\"scroll\"><svg class=\"canvas\" viewBox=\"0 0 %.0f %.0f\" width=\"%.0f\" "
             "style=\"min-width:%.0fpx\">\n",
             width, height, width, width * LEAST_ZOOM);
}

static void close_drawing(const Page *page) {
    html_raw(page, "</svg></div>\n");
}

/* The caption and the ticks name the axes. The width is the reader's, and so is counted in percent. */
static double open_plot(const Page *page, const char *x_title, const char *y_title) {
    (void)x_title, (void)y_title;
    html_raw(page, "<div><svg width=\"100%%\" height=\"%d\">\n", PLOT_HEIGHT);
    return 100;
}

/* Each bar is an SVG of its own in a row of text, so that names wrap and pages break between rows. */
static void open_bar(const Page *page, const BarTexts *texts) {
    if (texts == NULL) {
        html_raw(page, "<div class=\"row scale\"><svg width=\"100%%\" height=\"%d\">", BAR_SCALE_HEIGHT);
        return;
    }
    html_raw(page, "<div class=\"row s%u\"><span>", texts->series);
    html_text(page, "%s ", texts->name);
    caption(page, "small", texts->remark);
    html_raw(page, "</span><svg width=\"100%%\" height=\"%d\">", BAR_ROW_HEIGHT);
}

static void close_bar(const Page *page, const BarTexts *texts) {
    html_raw(page, "</svg>");
    if (texts != NULL) {
        caption(page, "b", texts->figure);
    }
    html_raw(page, "</div>\n");
}

static void open_key(const Page *page, const LegendKey *key) {
    html_raw(page, "<li>");
    html_text(page, "%s", key->before != NULL ? key->before : "");
    html_raw(page, "<svg class=\"%s %s\" viewBox=\"%s\">", key->is_ramp ? "ramp" : "key",
             key->classes != NULL ? key->classes : "", key->view_box);
}

static void close_key(const Page *page, const LegendKey *key) {
    html_raw(page, "</svg>");
    html_text(page, "%s%s", key->text, key->remark != NULL ? " " : "");
    if (key->remark != NULL) {
        caption(page, "small", key->remark);
    }
    html_raw(page, "</li>\n");
}

const Frames html_frames = {arrange,      open_section, caption,       remark,    open_figure,
                            close_figure, open_canvas,  close_drawing, open_plot, close_drawing,
                            open_bar,     close_bar,    open_key,      close_key};
