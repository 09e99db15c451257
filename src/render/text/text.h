/* The sections of the text report, which Markdown and HTML also use through a Markup. */
#pragma once

#include "render/page.h"

#define UNDER_NAME "        "

/* text.c */
void text_byline(const Page *page);
/* All but the byline, the findings and the verdict. */
void text_body(const Page *page);
void text_findings(const Page *page);

/* text_devices.c */
void text_drivers(const Page *page);
void text_device(const Page *page, End end);
void text_vulkan_memory(const Page *page, End end, const char *indent);

/* The strings of a JSON array, with commas between. */
void text_join(char *text, size_t size, const json_t *strings);

/* text_check.c */
void text_checkup(const Page *page);
void text_verdict(const Page *page);

/* text_machine.c */
/* An empty value is shown as absent. */
void text_fact(const Page *page, const char *name, const char *value);
void text_host(const Page *page);
void text_tree(const Page *page);
void text_peer_access(const Page *page);
void text_sensors(const Page *page);

/* text_properties.c */
void text_properties(const Page *page, End end);

/* text_results.c */
void text_results(const Page *page);
void text_sweeps(const Page *page);

/* text_ladder.c */
void text_ladder(const Page *page);

/* text_sums.c */
void text_sums(const Page *page);

/* text_unmeasured.c */
void text_unmeasured(const Page *page);

/* text_overview.c */
void text_chart(const Page *page);
void text_matrices(const Page *page);

typedef void (*CellWriter)(const Page *page, const void *context, size_t row, size_t column, Table *table);

/* A grid with labelled rows and columns, in as many blocks as it takes to fit the page. */
void text_grid(const Page *page, const char *corner, const Label *rows, size_t row_count,
               const Label *columns, size_t column_count, CellWriter write_cell, const void *context);
