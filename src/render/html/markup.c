/* Escaping, and the text report's headings, paragraphs and tables as HTML. */
#include "render/html/html.h"

#include <stdlib.h>
#include <string.h>

/* The text report indents what belongs to the line above by more than this. */
#define OUTER_INDENT 2

static const char *const colour_classes[] = {
    [COLOUR_PLAIN] = "plain",   [COLOUR_BOLD] = "bold", [COLOUR_RED] = "red",        [COLOUR_GREEN] = "green",
    [COLOUR_YELLOW] = "yellow", [COLOUR_CYAN] = "cyan", [COLOUR_MAGENTA] = "magenta"};

void html_raw(const Page *page, const char *format, ...) {
    if (page->stream != NULL) {
        WITH_ARGUMENTS(format, vfprintf(page->stream, format, arguments));
    }
}

static void write_escaped(const Page *page, const char *format, va_list arguments) {
    if (page->stream == NULL) {
        return;
    }
    char *const text = text_vformat(format, arguments);
    char *const clean = page_clean(text);
    for (const char *at = clean; *at != '\0'; at++) {
        if (strchr("<>&\"'", *at) != NULL) {
            fprintf(page->stream, "&#%d;", *at);
        } else if (text_after(at, "\xEF\xBF\xBE") != NULL || text_after(at, "\xEF\xBF\xBF") != NULL) {
            fputc('?', page->stream); /* XML forbids U+FFFE and U+FFFF */
            at += 2;
        } else {
            fputc(*at, page->stream);
        }
    }
    free(clean);
    free(text);
}

void html_text(const Page *page, const char *format, ...) {
    WITH_ARGUMENTS(format, write_escaped(page, format, arguments));
}

void html_element(const Page *page, const char *tag, const char *format, ...) {
    html_raw(page, "<%s>", tag);
    WITH_ARGUMENTS(format, write_escaped(page, format, arguments));
    html_raw(page, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void html_label(const Page *page, const char *classes, double x, double y, const char *text) {
    html_element(page, label("text class=\"%s\" x=\"%.0f\" y=\"%.0f\"", classes, x, y).text, "%s", text);
}

static void write_heading(const Page *page, const char *text) {
    html_element(page, "h2", "%s", text);
}

static void write_paragraph(const Page *page, Colour lead_colour, const char *lead, const char *text) {
    const size_t indent = strspn(lead, " ");
    const size_t depth = indent > OUTER_INDENT ? indent - OUTER_INDENT : 0;
    if (lead[indent] == '\0') {
        html_element(page, label("p class=\"line\" style=\"--depth:%zu\"", depth).text, "%s", text);
        return;
    }
    html_raw(page, "<p class=\"line led\" style=\"--depth:%zu\">", depth);
    html_element(page, label("b class=\"%s\"", colour_classes[lead_colour]).text, "%s", lead + indent);
    html_element(page, "span", "%s", text);
    html_raw(page, "</p>\n");
}

/* Whether it starts with one of the block characters that page_bar draws with. */
static bool is_bar(const char *text) {
    return strncmp(text, "█", strlen("█") - 1) == 0;
}

static void write_table(const Page *page, const Table *table, const bool *shows_column) {
    const size_t columns = strlen(table->alignment);
    html_raw(page, "<div class=\"scroll\"><table>\n");
    for (size_t i = 0; i < table->count; i++) {
        const Cell *const cell = &table->cells[i];
        const size_t column = i % columns;
        const char *const layout = table->alignment[column] == 'r' ? " right"
                                   : is_bar(cell->text)            ? " blocks"
                                   : column + 1 == columns         ? " wraps"
                                                                   : "";
        html_raw(page, "%s", column == 0 ? "<tr>" : "");
        if (shows_column[column]) {
            html_element(
                page,
                label("%s class=\"%s%s\"", i < columns ? "th" : "td", colour_classes[cell->colour], layout)
                    .text,
                "%s", cell->text);
        }
        html_raw(page, "%s", column + 1 == columns ? "</tr>\n" : "");
    }
    html_raw(page, "</table></div>\n");
}

static void write_code(const Page *page, const char *option, const char *value) {
    html_element(page, "code", "%s%s", option, value);
}

const Markup html_markup = {write_heading, write_paragraph, write_table, write_code};
