/* An SVG file: a sheet that is filled from the top with the drawings of the HTML page. */
#pragma once

#include "render/html/html.h"

/* In pixels. Scaled to the width of a page of A4 or letter, the text comes out at about 8 points. */
#define SHEET_WIDTH 720
#define SHEET_MARGIN 16

struct Sheet {
    double width;        /* within the margins; a wide drawing widens it */
    double bottom;       /* of what has been placed */
    double legend_right; /* where the last line of a legend ends; 0 after anything else */
    size_t drawings;
};

/* sheet.c */
extern const Frames svg_frames;
extern const Markup svg_markup;
/* Wraps the text, and goes on below it. */
void svg_paragraph(const Page *page, const char *classes, double size, const char *text);

/* comparison.c */
void svg_comparison(const Page *page);

/* results.c: a bar for each result that has a rate or a time. */
void svg_results(const Page *page);

/* More bars than this would not fit a page. */
#define SVG_BARS_MAX 36
/* Says how many were left out, unless none was. */
void svg_note_omitted(const Page *page, size_t shown, size_t count);
