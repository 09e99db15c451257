/* Laying out text: paragraphs, tables and bars that fit 80 columns, with or without UTF-8 and colour. */
#pragma once

#include "render/join.h"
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
typedef struct Frames Frames;
typedef struct Sheet Sheet;

/* How Markdown or HTML writes each part of a page. The first three escape all the text that they are given.
 */
typedef struct {
    void (*heading)(const Page *page, const char *text);
    void (*paragraph)(const Page *page, Colour lead_colour, const char *lead, const char *text);
    void (*table)(const Page *page, const Table *table, const bool *shows_column);
    /* A line to paste, in two parts. These are not escaped, so they must hold no markup. */
    void (*code)(const Page *page, const char *option, const char *value);
} Markup;

struct Page {
    FILE *stream;
    RenderOptions options;
    const Report *report;
    const Markup *markup; /* NULL for plain text */
    const Frames *frames; /* NULL for a format without drawings */
    Sheet *sheet;         /* for SVG, which is first laid out without a stream */
};

/* For markup: a copy, which the caller frees, in valid UTF-8 and with '?' for each control character. */
char *page_clean(const char *text);

/* Control characters, and anything the terminal cannot show, become '?'. */
void page_write(const Page *page, Colour colour, const char *text);
void page_heading(const Page *page, const char *format, ...) PRINTF_LIKE(2);

/* An empty line, which only plain text needs. */
void page_gap(const Page *page);
/* Starts with `lead`, and wraps its later lines to start under the text. */
void page_paragraph(const Page *page, Colour lead_colour, const char *lead, const char *format, ...)
    PRINTF_LIKE(4);
/* A plain paragraph, unless the text is empty. */
void page_remark(const Page *page, const char *indent, const char *text);
/* A name and its value, in two columns. An empty value is shown as absent. */
void page_fact(const Page *page, const char *name, const char *value);

typedef struct {
    char text[PAGE_COLUMNS * 3 + 1];
} Bar;

/* Padded to `columns`. */
Bar page_bar(const Page *page, double share, uint32_t columns);

/* Converts GB/s to the page's unit. */
double page_rate_scale(const Page *page);
/* A rate in the page's unit, without the unit. */
Label page_rate(const Page *page, double gigabytes_per_second);
Label page_rate_unit(const Page *page);
/* A time in the unit that suits it, with that unit. */
Label time_label(double ns);

typedef struct {
    char *text;
    Colour colour;
} Cell;

/* The first row holds the headings. A column that is empty below them is left out. The last column wraps. */
struct Table {
    const char *alignment; /* 'l' or 'r' for each column */
    Cell *cells;
    size_t count;
};

void table_add(Table *table, Colour colour, const char *format, ...) PRINTF_LIKE(3);
/* Why a result has no figure, in a word. */
void table_add_status(Table *table, Cause cause);
/* `texts` ends with NULL. */
void table_add_all(Table *table, const char *const *texts);
#define TABLE_ADD(table, ...) table_add_all(table, (const char *const[]){__VA_ARGS__, NULL})

void table_free(Table *table);
/* Also frees the table. */
void table_print(const Page *page, Table *table);
/* Prints the heading too, unless the table has no rows. */
void table_print_under(const Page *page, const char *heading, Table *table);

/* A matrix with labelled rows and columns. */
typedef struct {
    const char *corner;
    const Label *rows, *columns;
    size_t row_count, column_count;
    const void *context; /* for the function that fills a cell */
} LabelledGrid;

typedef void (*CellWriter)(const Page *page, const void *context, size_t row, size_t column, Table *table);

/* Prints as many blocks of columns as it takes to fit the page. */
void page_grid(const Page *page, const LabelledGrid *grid, CellWriter write_cell);
