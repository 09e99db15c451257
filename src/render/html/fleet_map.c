/* A fleet as a map with one cell for each node. The cell of a node that is not sound links to its findings.
 */
#include "render/comparison.h"
#include "render/html/html.h"
#include "render/text/text.h"

/* So that the state shows without colour too. */
const char *const host_state_signs[HOST_STATE_COUNT] = {"", "▲", "?", "✕"};

static void write_cell(const Page *page, const FleetHost *host, size_t place, bool is_named) {
    const bool is_link = host->state != HOST_SOUND;
    html_raw(page, is_link ? "<a class=\"%s\" href=\"#node-%zu\" title=\"" : "<span class=\"%s\" title=\"",
             host_state_names[host->state], place);
    html_text(page, "%s: %s", host->name, host_state_names[host->state]);
    html_raw(page, "\">%s%s", host_state_signs[host->state], is_link && is_named ? " " : "");
    html_text(page, "%s", is_named ? host->name : "");
    html_raw(page, is_link ? "</a>" : "</span>");
}

static void write_advised(const Page *page, const Finding *finding) {
    text_finding(page, finding, finding->message);
    page_remark(page, "        ", finding->advice);
}

static void write_host(const Page *page, const FleetHost *host, size_t place) {
    html_raw(page, "<article id=\"node-%zu\">\n", place);
    html_element(page, "h3", "%s: %s", host->name, host_state_names[host->state]);
    FOR_EACH(finding, host->findings, host->finding_count) {
        write_advised(page, *finding);
    }
    const ComparedRun *const run = host->run;
    if (run != NULL && run->verdict == VERDICT_WARN) {
        page_paragraph(page, COLOUR_YELLOW, "  warn  ", "%s: %s", run->codes, run->reason);
    }
    if (run != NULL && run->verdict != VERDICT_PASS) {
        page_remark(page, "        ", run->advice);
    }
    html_raw(page, "</article>\n");
}

static void write_findings(const Page *page, const FleetSummary *summary) {
    html_raw(page, "<section class=\"findings\">\n<h2>Findings</h2>\n");
    FOR_EACH(finding, page->report->findings, page->report->finding_count) {
        if (finding->host[0] == '\0' || is_job_name(finding->host)) {
            write_advised(page, finding);
        }
    }
    for (HostState state = HOST_STATE_COUNT; state-- > 0;) {
        for (size_t i = 0; i < summary->count; i++) {
            const FleetHost *const host = &summary->hosts[i];
            if (host->state == state && (state != HOST_SOUND || host->finding_count > 0)) {
                write_host(page, host, i);
            }
        }
    }
    html_raw(page, "</section>\n");
}

void html_fleet(const Page *page) {
    FleetSummary summary = fleet_summarise(page->report);
    const bool is_named = summary.count <= NAMED_CELLS;
    html_raw(page, "<section id=\"fleet\">\n");
    text_fleet_counts(page, &summary);
    html_raw(page, "<nav class=\"cells%s\" aria-label=\"Nodes\">", is_named ? " named" : "");
    for (size_t i = 0; i < summary.count; i++) {
        write_cell(page, &summary.hosts[i], i, is_named);
    }
    html_raw(page, "</nav>\n");
    html_remark(page, summary.counts[HOST_SOUND] < summary.count
                          ? "✕ is sick, ? is unknown and ▲ has a warning. Each leads to its findings."
                          : "");
    text_fleet_causes(page, &summary);
    html_raw(page, "</section>\n");
    if (page->report->finding_count > 0 || summary.counts[HOST_SOUND] < summary.count) {
        write_findings(page, &summary);
    }
    fleet_summary_free(&summary);
}
