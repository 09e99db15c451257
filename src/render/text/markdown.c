/* The text report as GitHub-flavoured Markdown, with its conclusions first. */
#include "render/comparison.h"
#include "render/text/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The text report indents what belongs to the line above by at least this. */
#define NESTED_INDENT 6

/* A bare address would become a link, and in a ticket @name would call someone. No escape prevents either, so
 * a word joiner, which shows as nothing, breaks them up. */
static bool joins_link(const char *start, const char *at) {
    const bool follows_www = at - start >= 3 && strncasecmp(at - 3, "www", 3) == 0;
    return (at > start && at[-1] == '@') || (*at == ':' && at[1] == '/') || (*at == '.' && follows_www);
}

static bool needs_escape(const char *start, const char *at) {
    const bool is_within_word = at > start && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
    const bool opens_line = at == start + strspn(start, "0123456789");
    return strchr("\\`*[]<|&~$#", *at) != NULL || (*at == '_' && !is_within_word) ||
           (opens_line && strchr(">+-=.)", *at) != NULL && !isdigit((unsigned char)at[1]) && at[1] != '\0') ||
           (at == start && *at == '>');
}

static void write_text(FILE *stream, const char *text) {
    char *const clean = page_clean(text);
    const char *const start = clean + strspn(clean, " ");
    size_t length = strlen(start);
    while (length > 0 && start[length - 1] == ' ') {
        length--;
    }
    for (const char *at = start; at < start + length; at++) {
        fprintf(stream, "%s%s%c", joins_link(start, at) ? "&#8288;" : "", needs_escape(start, at) ? "\\" : "",
                *at);
    }
    free(clean);
}

static void write_heading(const Page *page, const char *text) {
    fputs("\n### ", page->stream);
    write_text(page->stream, text);
    fputc('\n', page->stream);
}

/* A paragraph with a lead becomes an item of a list. */
static void write_paragraph(const Page *page, Colour lead_colour, const char *lead, const char *text) {
    (void)lead_colour;
    const size_t indent = strspn(lead, " ");
    if (lead[indent] != '\0') {
        fputs(indent >= NESTED_INDENT ? "  - **" : "- **", page->stream);
        write_text(page->stream, lead);
        fputs("** ", page->stream);
    } else {
        fputs(indent >= NESTED_INDENT ? "  - " : "\n", page->stream);
    }
    write_text(page->stream, text);
    fputc('\n', page->stream);
}

static void write_table(const Page *page, const Table *table, const bool *shows_column) {
    const size_t columns = strlen(table->alignment);
    fputc('\n', page->stream);
    for (size_t first = 0; first < table->count; first += columns) {
        for (size_t i = 0; i < columns; i++) {
            if (shows_column[i]) {
                fputs("| ", page->stream);
                write_text(page->stream, table->cells[first + i].text);
                fputc(' ', page->stream);
            }
        }
        fputs("|\n", page->stream);
        for (size_t i = 0; i < columns && first == 0; i++) {
            fputs(!shows_column[i] ? "" : table->alignment[i] == 'r' ? "|--:" : "|---", page->stream);
        }
        fputs(first == 0 ? "|\n" : "", page->stream);
    }
}

static void write_code(const Page *page, const char *option, const char *value) {
    fprintf(page->stream, "\n`%s%s`\n", option, value);
}

void render_markdown(FILE *stream, const Report *report, const RenderOptions *options) {
    static const Markup markup = {write_heading, write_paragraph, write_table, write_code};
    Page page = {stream, *options, report, .markup = &markup};
    page.options.utf8 = true;
    text_byline(&page);
    if (report->is_check) {
        text_verdict(&page);
    }
    text_fleet_answer(&page);
    text_answers(&page);
    text_findings(&page);
    text_body(&page);
}
