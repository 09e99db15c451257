/* The findings and the verdict. */
#include "render/comparison.h"
#include "render/text/text.h"

#include <stdlib.h>

/* A fleet can have hundreds of findings of one kind, and its tables name every node. */
#define ALIKE_SHOWN 10

/* How many findings from `first` on are counted in one line, and not shown. */
static size_t count_hidden(const Page *page, size_t first) {
    const Report *const report = page->report;
    size_t next = first;
    while (report_spans_hosts(report) && !page->options.whole && first >= ALIKE_SHOWN &&
           next < report->finding_count &&
           strcmp(report->findings[next].name, report->findings[first - ALIKE_SHOWN].name) == 0) {
        next++;
    }
    return next - first > 1 ? next - first : 0;
}

void text_finding(const Page *page, const Finding *finding, const char *message) {
    static const Colour colours[SEVERITY_COUNT] = {COLOUR_CYAN, COLOUR_YELLOW, COLOUR_RED};
    page_paragraph(page, colours[finding->severity], label("  %s  ", severity_names[finding->severity]).text,
                   "%s%s: %s", finding->name, finding->ignored ? " (ignored)" : "", message);
}

void text_findings(const Page *page) {
    const Report *const report = page->report;
    if (report->finding_count > 0) {
        page_heading(page, "Findings");
    }
    for (size_t i = 0; i < report->finding_count; i++) {
        const Finding *const finding = &report->findings[i];
        const size_t hidden = count_hidden(page, i);
        text_finding(page, finding,
                     hidden > 0 ? label("%zu more; the JSON report has each.", hidden).text
                                : finding->message);
        i += hidden > 0 ? hidden - 1 : 0;
        if (i + 1 == report->finding_count || strcmp(report->findings[i + 1].advice, finding->advice) != 0) {
            page_remark(page, "        ", finding->advice);
        }
    }
}

void render_complaints(FILE *stream, const Report *report) {
    const Page page = {.stream = stream, .report = report};
    for (size_t i = 0; i < report->finding_count; i++) {
        if (report_exit_code_of(report, &report->findings[i]) != EXIT_OK) {
            const size_t hidden = count_hidden(&page, i);
            fputs("busmeter: ", stream);
            page_write(&page, COLOUR_PLAIN,
                       hidden > 0 ? label("and %zu more like it", hidden).text : report->findings[i].message);
            i += hidden > 0 ? hidden - 1 : 0;
            fputc('\n', stream);
        }
    }
}

/* Adds the GPUs, the NIC or the host that the finding concerns. */
static void add_places(json_t *places, const Report *report, const Finding *finding) {
    const char *const host = finding_host(report, finding);
    FOR_EACH(gpu, finding->devices, finding->device_count) {
        Label place = excerpt(host);
        JOIN_INTO(place.text, " ", endpoint_name(*gpu).text);
        group_at(places, place.text);
    }
    if (finding->device_count == 0 && host[0] != '\0') {
        group_at(places, host);
    }
    if (finding->nic[0] != '\0') {
        group_at(places, finding->nic);
    }
}

/* Such as "peer-slow on gpu0 and gpu1". The caller frees it. */
static char *describe_reason(const char *code, json_t *places) {
    const size_t count = json_object_size(places);
    void *const first = json_object_iter(places);
    if (count < 2) {
        return text_format("%s%s%s", code, count > 0 ? " on " : "",
                           count > 0 ? json_object_iter_key(first) : "");
    }
    return text_format("%s on %s and %s", code, json_object_iter_key(first),
                       count > 2 ? label("%zu others", count - 1).text
                                 : json_object_iter_key(json_object_iter_next(places, first)));
}

/* The line is never wrapped, so that `tail -n 1` gives a scheduler the whole reason. */
void text_verdict(const Page *page) {
    const Report *const report = page->report;
    const Verdict verdict = report_verdict(report);
    const ExitCode code = report_exit_code(report);
    const Severity shown = verdict == VERDICT_FAIL ? SEVERITY_FAIL : SEVERITY_WARN;
    json_t *const codes = json_object();
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (code == EXIT_INCONCLUSIVE ? finding->exit_code == code : finding->severity == shown) {
            add_places(group_at(codes, finding->name), report, finding);
        }
    }
    Joined reasons = {0};
    size_t more = 0;
    FOR_EACH_ENTRY(entry, codes) {
        char *const reason = describe_reason(json_object_iter_key(entry), json_object_iter_value(entry));
        const bool fits =
            reasons.length + strlen(reason) < PAGE_COLUMNS - strlen("inconclusive: , and 9999 more");
        if (reasons.length == 0 || (more == 0 && fits)) {
            join(&reasons, ", ", "%s", reason);
        } else {
            more++;
        }
        free(reason);
    }
    json_decref(codes);
    const Colour colour = verdict == VERDICT_FAIL ? COLOUR_RED
                          : reasons.length > 0    ? COLOUR_YELLOW
                                                  : COLOUR_GREEN;
    join(&reasons, ", ", "%s",
         reasons.length == 0 ? "no fault found"
         : more > 0          ? label("and %zu more", more).text
                             : "");
    if (page->markup != NULL) {
        page_paragraph(page, colour, label("%s:", verdict_names[verdict]).text, "%s", joined_text(&reasons));
    } else {
        page_gap(page);
        page_write(page, colour, verdict_names[verdict]);
        fputs(": ", page->stream);
        page_write(page, COLOUR_PLAIN, joined_text(&reasons));
        fputc('\n', page->stream);
    }
    free(reasons.bytes);
}
