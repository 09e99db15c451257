/* A report's main chart as an SVG file that needs nothing else, under a title that says where it is from. */
#include "render/svg/svg.h"

#include "render/html/lettering.h"
#include "render/overview.h"
#include "render/text/text.h"

#include <stdlib.h>
#include <string.h>

#define TITLE_SIZE 18

extern const unsigned char html_style[], html_drawings[], svg_sheet[];

/* Leaves out the opening comment, and replaces each variable by its first value in the page's style, which
 * is the light one. */
static void write_style(const Page *page, const unsigned char *style) {
    const char *rest = text_after_key((const char *)style, "*/");
    for (const char *name = NULL; (name = text_after_key(rest, "var(")) != NULL;) {
        const int length = (int)strcspn(name, ")");
        const char *const value =
            text_after_key((const char *)html_style, label("%.*s: ", length, name).text);
        html_raw(page, "%.*s%.*s", (int)(name - strlen("var(") - rest), rest, (int)strcspn(value, ";"),
                 value);
        rest = name + length + 1;
    }
    html_raw(page, "%s", rest);
}

/* The GPUs that the ladder or the sums ran on; for any other command, those that are selected. */
static bool is_pictured(const Report *report, const Device *device) {
    bool is_of_one_gpu = false;
    FOR_EACH(result, report->results, report->result_count) {
        if (as_latency(*result) != NULL || as_sum(*result) != NULL) {
            is_of_one_gpu = true;
            if (same_endpoint(result_endpoint(*result, 0), device->id)) {
                return true;
            }
        }
    }
    return device->selected && !is_of_one_gpu;
}

static void write_hardware(const Page *page) {
    const Report *const report = page->report;
    json_t *const models = json_object();
    FOR_EACH_DEVICE(device, report) {
        if (is_pictured(report, device)) {
            group_at(group_at(models, device->name), endpoint_name(device->id).text);
        }
    }
    Joined hardware = {0};
    FOR_EACH_ENTRY(model, models) {
        json_t *const gpus = json_object_iter_value(model);
        const size_t count = json_object_size(gpus);
        join(&hardware, "; ", "%s%s %s",
             count > 1 ? label("%zu", count).text : json_object_iter_key(json_object_iter(gpus)),
             count > 1 ? " ×" : ":", json_object_iter_key(model));
    }
    join(&hardware, "; ", "%s%s", report->host.cpu.model[0] != '\0' ? "CPU: " : "", report->host.cpu.model);
    page_remark(page, "", joined_text(&hardware));
    free(hardware.bytes);
    json_decref(models);
}

/* The matrices and the bars by API show only the best plain copy of each path. */
static bool has_only_plain_copies(const Report *report) {
    bool plain = true;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        const TransferMode *const mode = &transfer->path.mode;
        plain &=
            path_is_plain_copy(&transfer->path) && (mode->memory == MEMORY_PINNED || mode->api == API_CPU);
    }
    return plain;
}

/* Bars while each path can have its own, and then the matrices. */
static void draw_transfers(const Page *page) {
    const Chart chart = overview_chart(page->report);
    free(chart.rows);
    if (!chart.detailed) {
        html_matrices(page);
    } else if (has_only_plain_copies(page->report)) {
        html_api_bars(page);
    }
}

/* The parts that a check's findings concern, and the rates that they rest on. */
static void draw_check(const Page *page) {
    if (page->report->is_check && overview_matrices(page, NULL) > 0) {
        /* An output that has rates tells nothing of the links. */
        if (!report_is_imported(page->report)) {
            html_topology(page);
        }
        html_matrices(page);
    }
}

/* Only some commands judge, but no picture may hide that something went wrong. */
static bool opens_with_verdict(const Report *report) {
    return report->is_check || report_exit_code(report) != EXIT_OK;
}

static void draw_chart(const Page *page) {
    /* The first that has something to draw is the main chart. */
    static void (*const charts[])(const Page *page) = {
        svg_comparison, html_burn, html_sweeps,    draw_check,  html_collectives,
        html_ladder,    html_sums, draw_transfers, svg_results, html_topology};
    for (size_t i = 0; i < COUNT_OF(charts) && page->sheet->drawings == 0; i++) {
        charts[i](page);
    }
    if (page->sheet->drawings == 0) {
        page_heading(page, "Nothing to draw");
        page_remark(page, "", "This report has no figure and no GPU to show; its text says what was found.");
        if (!opens_with_verdict(page->report)) {
            text_verdict(page);
        }
    }
}

static void fill_sheet(const Page *page, const char *title) {
    *page->sheet = (Sheet){.width = SHEET_WIDTH};
    svg_paragraph(page, "strong", TITLE_SIZE, title);
    write_hardware(page);
    text_byline(page);
    if (opens_with_verdict(page->report)) {
        text_verdict(page);
    }
    if (page->report->contest_count > 0) {
        text_sum_answer(page);
    }
    draw_chart(page);
}

void render_svg(FILE *stream, const Report *report, const RenderOptions *options) {
    Sheet sheet;
    Page page = {.options = *options, report, &svg_markup, &svg_frames, &sheet};
    page.options.utf8 = true;
    char *const title = text_format("busmeter %s%s%s", report->command,
                                    report->host.name[0] != '\0' ? ": " : "", report->host.name);
    fill_sheet(&page, title); /* without a stream, to learn its size */
    page.stream = stream;
    const double width = sheet.width + 2 * SHEET_MARGIN;
    const double height = sheet.bottom + 2 * SHEET_MARGIN;
    html_raw(
        &page,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" "
        "width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\">\n",
        width, height, width, height);
    html_element(&page, "title", "%s", title);
    html_raw(&page, "<style>");
    write_style(&page, html_drawings);
    write_style(&page, svg_sheet);
    html_raw(&page,
             "</style>\n<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
             "<g transform=\"translate(%d %d)\">\n",
             SHEET_MARGIN, SHEET_MARGIN);
    fill_sheet(&page, title);
    html_raw(&page, "</g>\n</svg>\n");
    free(title);
}
