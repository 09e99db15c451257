/* Laying out text: paragraphs, tables and bars that fit 80 columns, with or without UTF-8 and colour. */
#ifndef BUSMETER_RENDER_PAGE_H
#define BUSMETER_RENDER_PAGE_H

#include "render/render.h"

#define PAGE_COLUMNS 80

typedef enum { INK_PLAIN, INK_BOLD, INK_RED, INK_GREEN, INK_YELLOW, INK_CYAN, INK_MAGENTA } Ink;

typedef struct {
    FILE *stream;
    Look look;
    const Report *report;
} Page;

/* Control characters, and anything the terminal cannot show, become '?'. */
void page_write(const Page *page, Ink ink, const char *text);
void page_heading(const Page *page, const char *format, ...) PRINTF_LIKE(2);

/* Starts with `lead`, and wraps its later lines to start under the text. */
void page_paragraph(const Page *page, Ink lead_ink, const char *lead, const char *format, ...) PRINTF_LIKE(4);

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
    Ink ink;
} Cell;

/* The first row holds the headings. A column that is empty below its heading is left out, and the last wraps.
 */
typedef struct {
    const char *alignment; /* 'l' or 'r' for each column */
    Cell *cells;
    size_t count;
} Table;

void table_add(Table *table, Ink ink, const char *format, ...) PRINTF_LIKE(3);
/* `texts` ends with NULL. */
void table_add_all(Table *table, const char *const *texts);
#define TABLE_ADD(table, ...) table_add_all(table, (const char *const[]){__VA_ARGS__, NULL})

void table_free(Table *table);
/* Also frees the table. */
void table_print(const Page *page, Table *table);

#endif
