/* The page of `busmeter check`: a line for each GPU, and the verdict. */
#include "health/judge.h"
#include "render/text/text.h"

#include <math.h>
#include <string.h>

/* GPUs of one model share a line. */
static void text_models(const Page *page) {
    const Report *const report = page->report;
    for (End end = 0; end < (End)report->device_count; end++) {
        char gpus[DEVICE_MAX * 8] = "";
        bool is_first = true;
        for (End other = 0; other < (End)report->device_count; other++) {
            if (report->devices[other].selected &&
                strcmp(report->devices[other].name, report->devices[end].name) == 0) {
                is_first = is_first && other >= end;
                TEXT_APPEND(gpus, "%s%s", gpus[0] != '\0' ? ", " : "", end_name(other).text);
            }
        }
        if (is_first && report->devices[end].selected) {
            page_paragraph(page, COLOUR_PLAIN, "  ", "%s%s: %s", report->devices[end].name,
                           report->devices[end].software ? " (software device, not a GPU)" : "", gpus);
        }
    }
}

/* The figure, or what kept the path from having one. */
static const Result *add_figure(const Page *page, Table *table, End from, End to) {
    const Result *const result = judged_figure(page->report, from, to);
    for (Api api = 0; api < API_CPU; api++) {
        const Result *const cell = matrix_cell(page->report, api, from, to);
        if (cell != NULL && cause_is_fault(cell->cause)) {
            table_add(table, COLOUR_RED, "%s", result_status(cell));
            return NULL;
        }
    }
    table_add(table, result != NULL && result->suspect ? COLOUR_RED : COLOUR_BOLD, "%s",
              result != NULL ? page_rate(page, result->summary.median).text : "");
    return result;
}

static void add_expectation(const Page *page, Table *table, const Result *result) {
    const double scale = page->look.unit == UNIT_GIB ? GIGA / (double)GIB : 1;
    const double least = result != NULL ? result->limit * expected_share(page->report, result) : NAN;
    if (result == NULL || isnan(least)) {
        TABLE_ADD(table, "", "");
        return;
    }
    const double limit = result->limit;
    TABLE_ADD(table, label("%.*f-%.*f", limit < 10, least * scale, limit < 10, limit * scale).text,
              label("%.0f%%", 100 * result->summary.median / limit).text);
}

/* The peer that it does worst with: by a fault, then by share of the limit, then by rate. HOST if it has
 * none. */
static End worst_peer(const Report *report, End end) {
    End worst = HOST;
    double lowest = INFINITY;
    for (End peer = 0; peer < (End)report->device_count; peer++) {
        const Result *const result = peer != end ? judged_figure(report, end, peer) : NULL;
        double score =
            result == NULL ? INFINITY : result->summary.median / (isnan(result->limit) ? 1 : result->limit);
        for (Api api = 0; api < API_CPU && peer != end; api++) {
            const Result *const cell = matrix_cell(report, api, end, peer);
            score = cell != NULL && cause_is_fault(cell->cause) ? -1 : score;
        }
        if (score < lowest) {
            lowest = score;
            worst = peer;
        }
    }
    return worst;
}

static void add_gpu(const Page *page, Table *table, End end) {
    TABLE_ADD(table, end_name(end).text);
    const Result *const up = add_figure(page, table, HOST, end);
    const Result *const down = add_figure(page, table, end, HOST);
    add_expectation(page, table,
                    up == NULL || (down != NULL && down->summary.median < up->summary.median) ? down : up);
    add_expectation(page, table, add_figure(page, table, end, end));
    const End peer = worst_peer(page->report, end);
    if (peer == HOST) {
        TABLE_ADD(table, "", "", "");
    } else {
        add_expectation(page, table, add_figure(page, table, end, peer));
    }
}

void text_checkup(const Page *page) {
    const Report *const report = page->report;
    Table table = {.alignment = "lrrrrrrrrrr"};
    TABLE_ADD(&table, "", "up", "down", "expected", "limit", "within", "expected", "limit", "peers",
              "expected", "limit");
    bool has_figure = false;
    for (End end = 0; end < (End)report->device_count; end++) {
        const size_t before = table.count;
        if (report->devices[end].selected && !report->devices[end].software) {
            add_gpu(page, &table, end);
        }
        for (size_t i = before + 1; i < table.count; i++) {
            has_figure = has_figure || table.cells[i].text[0] != '\0';
        }
    }
    if (report->device_count > 0) {
        page_heading(page, "GPUs");
        text_models(page);
    }
    if (!has_figure) {
        table_free(&table);
        return;
    }
    page_heading(page, "%s: from and to the host, within each GPU, and to its slowest peer",
                 page_rate_unit(page).text);
    table_print(page, &table);
}

/* Never wrapped, so that `tail -n 1` gives a scheduler the whole reason. */
void text_verdict(const Page *page) {
    const Report *const report = page->report;
    const char *const verdict = report_verdict(report);
    const ExitCode code = report_exit_code(report);
    const Severity shown = strcmp(verdict, "fail") == 0 ? SEVERITY_FAIL : SEVERITY_WARN;
    Label reasons = {{0}};
    size_t more = 0;
    for (const Finding *finding = report->findings; finding < report->findings + report->finding_count;
         finding++) {
        const FindingKind *const kind = &finding_kinds[finding->code];
        if (code == EXIT_INCONCLUSIVE ? kind->exit_code != code : kind->severity != shown) {
            continue;
        }
        const bool has_host = finding->host[0] != '\0';
        Label reason = label("%s%s%.60s", kind->name, has_host ? " on " : "", finding->host);
        for (size_t i = 0; i < finding->device_count; i++) {
            TEXT_APPEND(reason.text, " %s%s",
                        i > 0      ? "and "
                        : has_host ? ""
                                   : "on ",
                        end_name(finding->devices[i]).text);
        }
        if (reasons.text[0] == '\0' ||
            (more == 0 && strlen(reasons.text) + strlen(reason.text) <
                              PAGE_COLUMNS - strlen("inconclusive: , and 9999 more"))) {
            TEXT_APPEND(reasons.text, "%s%s", reasons.text[0] != '\0' ? ", " : "", reason.text);
        } else {
            more++;
        }
    }
    const Colour ink = shown == SEVERITY_FAIL    ? COLOUR_RED
                       : reasons.text[0] != '\0' ? COLOUR_YELLOW
                                                 : COLOUR_GREEN;
    char rest[sizeof reasons.text * 2];
    TEXT_SET(rest, "%s%s", reasons.text[0] != '\0' ? reasons.text : "no fault found",
             more > 0 ? label(", and %zu more", more).text : "");
    if (page->markup != NULL) {
        page_paragraph(page, ink, label("%s:", verdict).text, "%s", rest);
        return;
    }
    page_gap(page);
    page_write(page, ink, verdict);
    fputs(": ", page->stream);
    page_write(page, COLOUR_PLAIN, rest);
    fputc('\n', page->stream);
}
