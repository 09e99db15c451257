/* The text report: which sections it has, and in what order. */
#include "render/text/text.h"

#include "render/comparison.h"

static void text_measurements(const Page *page) {
    if (page->report->device_count > 0) {
        page_heading(page, "Devices (* selected)");
    }
    FOR_EACH_DEVICE(device, page->report) {
        text_device(page, device->id);
        if (page->options.vulkan_memory) {
            text_vulkan_memory(page, device->id, UNDER_NAME);
        }
    }
    text_transfers(page);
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
    FOR_EACH_DEVICE(device, page->report) {
        page_gap(page);
        text_device(page, device->id);
        if (device->selected) {
            text_properties(page, device->id);
        }
    }
    text_sensors(page);
}

void text_byline(const Page *page) {
    const Report *const report = page->report;
    const bool is_own = !report_is_imported(report);
    page_paragraph(page, COLOUR_BOLD, "busmeter ", "%s%s%s%s%s%s", report->version,
                   report->host.name[0] != '\0' ? " on " : "", report->host.name,
                   is_own ? ", " : ", reading ", is_own ? report->started : "the output of ", report->origin);
}

void text_answers(const Page *page) {
    text_sum_answer(page);
    text_ladder_summary(page);
}

void text_body(const Page *page) {
    const Report *const report = page->report;
    if (report_is_comparison(report)) {
        text_comparison(page);
        return;
    }
    if (report->is_check) {
        text_check_summary(page);
    }
    if (report->describes_only) {
        text_glance(page);
    }
    if (report->describes_only && page->markup == NULL) {
        text_findings(page); /* before the details, which fill many screens */
    }
    if (!report->is_check || page->options.whole) {
        text_drivers(page);
        (report->describes_only ? text_description : text_measurements)(page);
    }
    text_endurance(page);
    text_other_results(page);
    text_repeated(page);
    text_skipped_checks(page);
}

void render_text(FILE *stream, const Report *report, const RenderOptions *options) {
    const Page page = {stream, *options, .report = report};
    text_byline(&page);
    const bool is_fleet = report->comparison.mode == COMPARISON_FLEET;
    if (is_fleet) {
        text_fleet_answer(&page);
        text_findings(&page);
    }
    text_answers(&page);
    text_body(&page);
    if (!report->describes_only && !is_fleet) {
        text_findings(&page);
    }
    if (report->is_check) {
        text_verdict(&page);
    }
}
