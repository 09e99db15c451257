/* Laying out text: paragraphs, tables and bars that fit 80 columns, with or without UTF-8 and colour. */
#pragma once

#include "render/render.h"

#define PAGE_COLUMNS 80

typedef enum {
    COLOUR_PLAIN,
    COLOUR_BOLD,
    COLOUR_RED,
    COLOUR_GREEN,
    COLOUR_YELLOW,
    COLOUR_CYAN,
    COLOUR_MAGENTA
} Colour;

typedef struct Page Page;
typedef struct Table Table;

/* How another format than plain text writes the same things. Each escapes all the text that it is given. */
typedef struct {
    void (*heading)(const Page *page, const char *text);
    void (*paragraph)(const Page *page, Colour lead_ink, const char *lead, const char *text);
    void (*table)(const Page *page, const Table *table, const bool *shows_column);
} Markup;

struct Page {
    FILE *stream;
    RenderOptions look;
    const Report *report;
    const Markup *markup; /* NULL for plain text */
};

/* For markup: a copy, which the caller frees, in valid UTF-8 and with '?' for each control character. */
char *page_clean(const char *text);

/* Control characters, and anything the terminal cannot show, become '?'. */
void page_write(const Page *page, Colour ink, const char *text);
void page_heading(const Page *page, const char *format, ...) PRINTF_LIKE(2);

/* An empty line, which only plain text needs. */
void page_gap(const Page *page);
/* Starts with `lead`, and wraps its later lines to start under the text. */
void page_paragraph(const Page *page, Colour lead_ink, const char *lead, const char *format, ...)
    PRINTF_LIKE(4);

typedef struct {
    char text[PAGE_COLUMNS * 3 + 1];
} Bar;

/* Padded to `columns`. */
Bar page_bar(const Page *page, double share, uint32_t columns);

/* A rate in the page's unit, without the unit. */
Label page_rate(const Page *page, double gigabytes_per_second);
Label page_rate_unit(const Page *page);

typedef struct {
    char *text;
    Colour ink;
} Cell;

/* The first row holds the headings. A column that is empty below its heading is left out, and the last wraps.
 */
struct Table {
    const char *alignment; /* 'l' or 'r' for each column */
    Cell *cells;
    size_t count;
};

void table_add(Table *table, Colour ink, const char *format, ...) PRINTF_LIKE(3);
/* `texts` ends with NULL. */
void table_add_all(Table *table, const char *const *texts);
#define TABLE_ADD(table, ...) table_add_all(table, (const char *const[]){__VA_ARGS__, NULL})

void table_free(Table *table);
/* Also frees the table. */
void table_print(const Page *page, Table *table);
