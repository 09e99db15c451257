/* Placing texts and drawings on the sheet, one under the other. */
#include "render/html/lettering.h"
#include "render/svg/svg.h"

#include <stdlib.h>
#include <string.h>

#define LINE_SPACING 1.45
/* In pixels. The margins of a plot hold its ticks' labels and its axes' titles. */
enum {
    HEADING_SIZE = 15,
    GAP = 8,
    PLOT_LEFT = 92,
    PLOT_RIGHT = 32,
    PLOT_TOP = 26,
    PLOT_BOTTOM = 46,
    BAR_NAME_WIDTH = 236,
    BAR_LEFT = BAR_NAME_WIDTH + 2 * GAP,
    BAR_FIGURE_WIDTH = 104,
    BAR_WIDTH = SHEET_WIDTH - BAR_LEFT - BAR_FIGURE_WIDTH,
    BAR_LINE_HEIGHT = 15,
    KEY_WIDTH = 24,
    RAMP_WIDTH = 91,
    KEY_HEIGHT = 14,
    LEGEND_LINE_HEIGHT = 20
};

/* Returns the top of that much room. */
static double take_room(const Page *page, double height) {
    page->sheet->legend_right = 0;
    page->sheet->bottom += height;
    return page->sheet->bottom - height;
}

/* Writes lines of at most that width from `top` down, and returns their height. */
static double write_lines(const Page *page, const char *classes, double size, double width, double top,
                          const char *text) {
    const double spacing = width < SHEET_WIDTH ? BAR_LINE_HEIGHT : size * LINE_SPACING;
    const double wide_size = strstr(classes, "strong") != NULL ? size * BOLD_WIDENING : size;
    double height = 0;
    for (text += strspn(text, " "); *text != '\0'; height += spacing) {
        const size_t fits = lettering_fit(text, wide_size, width);
        size_t end = fits;
        while (end > 0 && text[end] != ' ' && text[end] != '\0') {
            end--;
        }
        end = end > 0 ? end : fits;
        const Label tag = label("text class=\"%s\" y=\"%.0f\" style=\"font-size:%gpx\"", classes,
                                top + height + spacing / 2, size);
        html_element(page, tag.text, "%.*s", (int)end, text);
        text += end + strspn(text + end, " ");
    }
    return height;
}

void svg_paragraph(const Page *page, const char *classes, double size, const char *text) {
    take_room(page, write_lines(page, classes, size, SHEET_WIDTH, page->sheet->bottom, text));
}

static void open_area(const Page *page, double x, double y, double width, double height) {
    html_raw(page, "<svg x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\">\n", x, y, width, height);
}

static void close_area(const Page *page) {
    html_raw(page, "</svg>\n");
}

static void arrange(const Page *page, const char *tags) {
    (void)page, (void)tags;
}

static void write_heading(const Page *page, const char *title) {
    take_room(page, GAP);
    svg_paragraph(page, "strong", HEADING_SIZE, title);
}

static void open_section(const Page *page, const char *attribute, const char *title) {
    (void)attribute;
    write_heading(page, title);
}

static void caption(const Page *page, const char *tag, const char *text) {
    (void)tag;
    take_room(page, GAP);
    svg_paragraph(page, "strong", LETTER_SIZE, text);
}

static void remark(const Page *page, const char *text) {
    svg_paragraph(page, "faint", FAINT_LETTER_SIZE, text);
}

static void open_figure(const Page *page, const char *classes) {
    html_raw(page, "<g class=\"%s\">\n", classes);
}

static void close_figure(const Page *page) {
    html_raw(page, "</g>\n");
}

static void open_canvas(const Page *page, double width, double height) {
    page->sheet->drawings++;
    page->sheet->width = MAX(page->sheet->width, width);
    open_area(page, 0, take_room(page, height + GAP) + GAP / 2.0, width, height);
}

static double open_plot(const Page *page, const char *x_title, const char *y_title) {
    const double width = SHEET_WIDTH - PLOT_LEFT - PLOT_RIGHT;
    const double top = take_room(page, PLOT_TOP + PLOT_HEIGHT + PLOT_BOTTOM) + PLOT_TOP;
    const double middle = top + PLOT_HEIGHT / 2.0;
    page->sheet->drawings++;
    html_label(page, "middle", PLOT_LEFT + width / 2, page->sheet->bottom - LETTER_SIZE, x_title);
    html_raw(page, "<g transform=\"rotate(-90 %d %.0f)\">", GAP, middle);
    html_label(page, "middle", GAP, middle, y_title);
    html_raw(page, "</g>");
    open_area(page, PLOT_LEFT, top, width, PLOT_HEIGHT);
    return width;
}

/* A remark follows the name where both fit, and otherwise goes under it. Returns the height. */
static double write_bar_name(const Page *page, const BarTexts *texts, double top) {
    if (lettering_width(texts->name, LETTER_SIZE) + lettering_width(texts->remark, LETTER_SIZE) + GAP <=
        BAR_NAME_WIDTH) {
        html_raw(page, "<text y=\"%.0f\">", top + BAR_LINE_HEIGHT / 2.0);
        html_text(page, "%s ", texts->name);
        html_element(page, "tspan class=\"faint\"", "%s", texts->remark);
        html_raw(page, "</text>");
        return BAR_LINE_HEIGHT;
    }
    const double height = write_lines(page, "", LETTER_SIZE, BAR_NAME_WIDTH, top, texts->name);
    return height +
           write_lines(page, "faint", FAINT_LETTER_SIZE, BAR_NAME_WIDTH, top + height, texts->remark);
}

static void open_bar(const Page *page, const BarTexts *texts) {
    if (texts == NULL) {
        page->sheet->drawings++;
        html_raw(page, "<g>");
        open_area(page, BAR_LEFT, take_room(page, BAR_SCALE_HEIGHT), BAR_WIDTH, BAR_SCALE_HEIGHT);
        return;
    }
    const double padding = BAR_ROW_HEIGHT - BAR_LINE_HEIGHT;
    html_raw(page, "<g class=\"row s%u\">", texts->series);
    const double height = padding + write_bar_name(page, texts, page->sheet->bottom + padding / 2);
    const double top = take_room(page, height);
    html_label(page, "strong end", SHEET_WIDTH, top + height / 2,
               lettering_shorten(texts->figure, LETTER_SIZE, BAR_FIGURE_WIDTH - GAP).text);
    open_area(page, BAR_LEFT, top, BAR_WIDTH, height);
}

static void close_bar(const Page *page, const BarTexts *texts) {
    (void)texts;
    html_raw(page, "</svg></g>\n");
}

/* Keys follow each other on a line while they fit. */
static void open_key(const Page *page, const LegendKey *key) {
    Sheet *const sheet = page->sheet;
    const char *const before = key->before != NULL ? key->before : "";
    const double mark_left = before[0] != '\0' ? lettering_width(before, LETTER_SIZE) + GAP / 2.0 : 0;
    const double mark_width = key->is_ramp ? RAMP_WIDTH : KEY_WIDTH;
    const double text_left = mark_left + mark_width + GAP / 2.0;
    LongLabel text;
    TEXT_SET(text.text, "%s", key->text);
    JOIN_INTO(text.text, ": ", key->remark != NULL ? key->remark : "");
    text = lettering_shorten(text.text, LETTER_SIZE, SHEET_WIDTH - text_left);
    const double width = text_left + lettering_width(text.text, LETTER_SIZE);
    if (sheet->legend_right == 0 || sheet->legend_right + width > SHEET_WIDTH) {
        take_room(page, LEGEND_LINE_HEIGHT);
    }
    const double left = sheet->legend_right;
    const double middle = sheet->bottom - LEGEND_LINE_HEIGHT / 2.0;
    sheet->legend_right += width + GAP;
    if (before[0] != '\0') {
        html_label(page, "", left, middle, before);
    }
    html_label(page, "", left + text_left, middle, text.text);
    html_raw(page, "<svg class=\"%s\" x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%d\" viewBox=\"%s\">",
             key->classes != NULL ? key->classes : "", left + mark_left, middle - KEY_HEIGHT / 2.0,
             mark_width, KEY_HEIGHT, key->view_box);
}

static void close_key(const Page *page, const LegendKey *key) {
    (void)key;
    close_area(page);
}

const Frames svg_frames = {arrange,      open_section, caption,    remark,    open_figure,
                           close_figure, open_canvas,  close_area, open_plot, close_area,
                           open_bar,     close_bar,    open_key,   close_key};

static void write_paragraph(const Page *page, Colour lead_colour, const char *lead, const char *text) {
    const char *const classes = lead_colour == COLOUR_RED      ? "strong red"
                                : lead_colour == COLOUR_YELLOW ? "strong yellow"
                                : lead_colour == COLOUR_GREEN  ? "strong green"
                                                               : "";
    const bool has_space = lead[0] == '\0' || lead[strlen(lead) - 1] == ' ';
    char *const whole = text_format("%s%s%s", lead, has_space ? "" : " ", text);
    svg_paragraph(page, classes, LETTER_SIZE, whole);
    free(whole);
}

/* A picture has no tables, and nothing to paste. */
const Markup svg_markup = {.heading = write_heading, .paragraph = write_paragraph};

void svg_note_omitted(const Page *page, size_t shown, size_t count) {
    html_remark(page, shown < count
                          ? label("These are %zu of %zu; the other formats have them all.", shown, count).text
                          : "");
}
