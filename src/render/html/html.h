/* The sections of the HTML page, whose drawings an SVG file has too, and how they write. */
#pragma once

#include "render/html/frames.h"

/* markup.c */
extern const Markup html_markup;

/* For our own tags, words and numbers: nothing is escaped. */
void html_raw(const Page *page, const char *format, ...) PRINTF_LIKE(2);
/* These escape all that they format. `tag` may go on with attributes. */
void html_text(const Page *page, const char *format, ...) PRINTF_LIKE(2);
void html_element(const Page *page, const char *tag, const char *format, ...) PRINTF_LIKE(3);

/* SVG text at that many pixels from the origin. */
void html_label(const Page *page, const char *classes, double x, double y, const char *text);

/* The sections. Each writes nothing if the report has nothing for it. */
void html_fleet(const Page *page); /* in place of the findings */
void html_topology(const Page *page);
void html_collectives(const Page *page);
void html_burn(const Page *page);
void html_matrices(const Page *page);
void html_api_bars(const Page *page);
void html_sweeps(const Page *page);
void html_ladder(const Page *page);
void html_sums(const Page *page);
