/* A report's comparison in each format. It may come from a file, so no key is taken for granted. */
#pragma once

#include "render/page.h"

/* text_comparison.c */
void text_comparison(const Page *page);
/* The figure at `key`, in the unit of the row and the page; empty if there is none. */
Label text_comparison_figure(const Page *page, const json_t *row, const char *key);
Label text_comparison_percent(const json_t *row);

/* text_fleet.c */
void text_fleet(const Page *page);

/* comparison_data.c */
void csv_comparison(FILE *stream, const json_t *comparison);
void prometheus_comparison(FILE *stream, const json_t *comparison);

/* csv.c: a line of the names, and a line of a row's values under them. */
void csv_write_heading(FILE *stream, const char *const *names, size_t count);
void csv_write_row(FILE *stream, const char *const *names, size_t count, const json_t *row);
