/* Writing a report in each format. Rendering reads the report, and changes nothing in it. */
#pragma once

#include "model/report.h"

#include <stdio.h>

typedef enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
    FORMAT_PROMETHEUS,
    FORMAT_SVG,
    FORMAT_COUNT
} Format;
typedef enum { UNIT_GB, UNIT_GIB, UNIT_COUNT } RateUnit;

extern const char *const format_names[FORMAT_COUNT];
extern const char *const unit_names[UNIT_COUNT];

/* JSON, CSV and Prometheus ignore these. */
typedef struct {
    RateUnit unit;
    bool utf8, colour;
    bool vulkan_memory; /* list each device's heaps and memory types */
    bool whole;         /* show every result of a check or a comparison, and not only its summary */
} RenderOptions;

void render(FILE *stream, Format format, const Report *report, const RenderOptions *options);

/* False if the extension belongs to no format. */
bool format_of_extension(const char *extension, Format *format);

void render_text(FILE *stream, const Report *report, const RenderOptions *options);
void render_csv(FILE *stream, const Report *report, const RenderOptions *options);
void render_markdown(FILE *stream, const Report *report, const RenderOptions *options);
void render_html(FILE *stream, const Report *report, const RenderOptions *options);
void render_svg(FILE *stream, const Report *report, const RenderOptions *options);
void render_prometheus(FILE *stream, const Report *report, const RenderOptions *options);

/* The findings that change the exit code, a line each, for a reader who may not see the text report. */
void render_complaints(FILE *stream, const Report *report);
