#include "render/text/text.h"

#include "render/comparison.h"

/* A fleet can have hundreds of findings of one kind, and its tables name every node. */
#define ALIKE_SHOWN 10

/* How many findings from `first` on are passed over, and stand as one line. */
static size_t count_passed_over(const Page *page, size_t first) {
    const Report *const report = page->report;
    size_t next = first;
    while (report->comparison != NULL && !page->look.whole && first >= ALIKE_SHOWN &&
           next < report->finding_count &&
           report->findings[next].code == report->findings[first - ALIKE_SHOWN].code) {
        next++;
    }
    return next - first > 1 ? next - first : 0;
}

void text_findings(const Page *page) {
    static const Colour inks[SEVERITY_COUNT] = {COLOUR_CYAN, COLOUR_YELLOW, COLOUR_RED};
    const Report *const report = page->report;
    if (report->finding_count > 0) {
        page_heading(page, "Findings");
    }
    for (size_t i = 0; i < report->finding_count; i++) {
        const Finding *const finding = &report->findings[i];
        const FindingKind *const kind = &finding_kinds[finding->code];
        const size_t passed = count_passed_over(page, i);
        page_paragraph(page, inks[kind->severity], label("  %s  ", severity_names[kind->severity]).text,
                       "%s: %s", kind->name,
                       passed > 0 ? label("%zu more; the JSON report has each.", passed).text
                                  : finding->message);
        i += passed > 0 ? passed - 1 : 0;
        if (i + 1 == report->finding_count ||
            finding_advice(&report->findings[i + 1]) != finding_advice(finding)) {
            page_paragraph(page, COLOUR_PLAIN, "        ", "%s", finding_advice(finding));
        }
    }
}

static void text_measurements(const Page *page) {
    if (page->report->device_count > 0) {
        page_heading(page, "Devices (* selected)");
    }
    for (End end = 0; end < (End)page->report->device_count; end++) {
        text_device(page, end);
        if (page->look.vulkan_memory) {
            text_vulkan_memory(page, end, UNDER_NAME);
        }
    }
    text_results(page);
    text_sweeps(page);
    text_chart(page);
    text_matrices(page);
    text_ladder(page);
    text_sums(page);
    text_unmeasured(page);
}

static void text_description(const Page *page) {
    text_host(page);
    text_tree(page);
    text_peer_access(page);
    for (End end = 0; end < (End)page->report->device_count; end++) {
        page_gap(page);
        text_device(page, end);
        if (page->report->devices[end].selected) {
            text_properties(page, end);
        }
    }
    text_sensors(page);
}

void text_byline(const Page *page) {
    const Report *const report = page->report;
    const bool is_own = report->origin[0] == '\0';
    page_paragraph(page, COLOUR_BOLD, "busmeter ", "%s%s%s%s%s%s", report->version,
                   report->host_name[0] != '\0' ? " on " : "", report->host_name,
                   is_own ? ", " : ", reading ", is_own ? report->started : "the output of ", report->origin);
}

void text_body(const Page *page) {
    const Report *const report = page->report;
    if (report->comparison != NULL) {
        text_comparison(page);
        return;
    }
    if (report->is_check) {
        text_checkup(page);
    }
    if (!report->is_check || page->look.whole) {
        text_drivers(page);
        (report->describes_only ? text_description : text_measurements)(page);
    }
}

void render_text(FILE *stream, const Report *report, const RenderOptions *look) {
    const Page page = {stream, *look, report, NULL};
    text_byline(&page);
    text_body(&page);
    text_findings(&page);
    if (report->is_check) {
        text_verdict(&page);
    }
}

void render_complaints(FILE *stream, const Report *report) {
    const Page page = {.stream = stream, .report = report};
    for (size_t i = 0; i < report->finding_count; i++) {
        if (report_exit_code_of(report, &report->findings[i]) != EXIT_OK) {
            const size_t passed = count_passed_over(&page, i);
            fputs("busmeter: ", stream);
            page_write(&page, COLOUR_PLAIN,
                       passed > 0 ? label("and %zu more like it", passed).text : report->findings[i].message);
            i += passed > 0 ? passed - 1 : 0;
            fputc('\n', stream);
        }
    }
}
