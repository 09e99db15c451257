#include "render/render.h"

#include "model/report_json.h"

#include <strings.h>

const char *const format_names[FORMAT_COUNT] = {"text", "json",       "csv", "markdown",
                                                "html", "prometheus", "svg"};

static void render_json(FILE *stream, const Report *report, const RenderOptions *options) {
    (void)options;
    json_t *const root = report_to_json(report);
    json_dumpf(root, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_DIGITS);
    fputc('\n', stream);
    json_decref(root);
}

static const struct {
    void (*write)(FILE *stream, const Report *report, const RenderOptions *options);
    const char *extensions[2];
} formats[FORMAT_COUNT] = {
    [FORMAT_TEXT] = {render_text, {"txt", "log"}},  [FORMAT_JSON] = {render_json, {"json"}},
    [FORMAT_CSV] = {render_csv, {"csv"}},           [FORMAT_MARKDOWN] = {render_markdown, {"md", "markdown"}},
    [FORMAT_HTML] = {render_html, {"html", "htm"}}, [FORMAT_PROMETHEUS] = {render_prometheus, {"prom"}},
    [FORMAT_SVG] = {render_svg, {"svg"}},
};

void render(FILE *stream, Format format, const Report *report, const RenderOptions *options) {
    formats[format].write(stream, report, options);
}

bool format_of_extension(const char *extension, Format *format) {
    for (*format = 0; *format < FORMAT_COUNT; (*format)++) {
        const char *const *const known = formats[*format].extensions;
        if (strcasecmp(extension, known[0]) == 0 ||
            (known[1] != NULL && strcasecmp(extension, known[1]) == 0)) {
            return true;
        }
    }
    return false;
}
