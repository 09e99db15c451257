/* One page that needs nothing else: conclusions, then drawings, then the text report's tables. */
#include "render/html/html.h"
#include "render/text/text.h"

extern const unsigned char html_style[], html_drawings[];

/* No script runs and nothing is fetched, whatever the page may hold. */
#define POLICY "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

static void write_head(const Page *page) {
    const Report *const report = page->report;
    html_raw(page, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                   "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
                   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    html_element(page, "title", "busmeter %s%s%s", report->command, report->host.name[0] != '\0' ? ": " : "",
                 report->host.name);
    html_raw(page, "<style>\n%s%s</style>\n</head>\n", (const char *)html_drawings, (const char *)html_style);
}

static void write_conclusions(const Page *page) {
    const Report *const report = page->report;
    html_raw(page, "<header>\n<h1>");
    html_text(page, "%s", report->host.name[0] != '\0' ? report->host.name : "busmeter");
    html_element(page, "small", " %s", report->command);
    html_raw(page, "</h1>\n");
    text_byline(page);
    html_raw(page, "</header>\n");
    if (report->is_check) {
        html_raw(page, "<section class=\"verdict %s\">\n", verdict_names[report_verdict(report)]);
        text_verdict(page);
        html_raw(page, "</section>\n");
    }
    if (report->contest_count + report->crossover_count > 0) {
        html_raw(page, "<section id=\"answer\">\n");
        text_sum_answer(page);
        html_raw(page, "</section>\n");
    }
    if (report->comparison.mode == COMPARISON_FLEET) {
        html_fleet(page);
    } else if (report->finding_count > 0) {
        html_raw(page, "<section class=\"findings\">\n");
        text_findings(page);
        html_raw(page, "</section>\n");
    }
}

void render_html(FILE *stream, const Report *report, const RenderOptions *options) {
    Page page = {stream, *options, report, &html_markup, .frames = &html_frames};
    page.options.utf8 = true;
    write_head(&page);
    html_raw(&page, "<body>\n<main>\n");
    write_conclusions(&page);
    html_collectives(&page);
    html_burn(&page);
    html_topology(&page);
    html_matrices(&page);
    html_api_bars(&page);
    html_sweeps(&page);
    html_ladder(&page);
    html_sums(&page);
    const bool has_drawings = report->result_count > 0;
    html_raw(&page, "<details class=\"tables\"%s>\n<summary>The report in full</summary>\n",
             has_drawings ? "" : " open");
    /* Whatever is drawn can also be read in a table. */
    page.options.whole = options->whole || has_drawings;
    text_body(&page);
    html_raw(&page, "</details>\n</main>\n</body>\n</html>\n");
}
