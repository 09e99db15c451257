/* A report's comparison in each format. It may come from a file, so any of its values may be unknown. */
#pragma once

#include "render/page.h"

/* text/comparison.c and text/fleet.c */
void text_comparison(const Page *page);

/* comparison_data.c */
void csv_comparison(FILE *stream, const Comparison *comparison);
void prometheus_comparison(FILE *stream, const Comparison *comparison);
