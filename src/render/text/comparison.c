/* The page of `busmeter compare` for two runs. */
#include "render/comparison.h"
#include "model/comparison.h"
#include "util/units.h"

#include <math.h>
#include <string.h>

Label text_comparison_figure(const Page *page, const json_t *row, const char *key) {
    const double value = comparison_number(row, key);
    if (isnan(value) || value == 0) {
        return label("%s", value == 0 ? "0" : "");
    }
    return strcmp(json_get_text(row, "unit"), "ns") == 0 ? format_time(value / GIGA) : page_rate(page, value);
}

Label text_comparison_percent(const json_t *row) {
    const double percent = comparison_number(row, "percent");
    return isnan(percent) ? label("%s", "") : label("%+.*f%%", fabs(percent) < 99.95, percent);
}

static void text_run(const Page *page, const char *side) {
    const json_t *const run = json_object_get(page->report->comparison, side);
    const char *const origin = json_get_text(run, "origin");
    const char *const started = json_get_text(run, "started");
    const bool is_own = origin[0] == '\0';
    page_paragraph(page, COLOUR_BOLD, label("  %s  ", side).text, "%s: %s%s%s%s%s, verdict %s",
                   json_get_text(run, "file"), is_own ? json_get_text(run, "command") : origin,
                   is_own ? " on " : "", is_own ? json_get_text(run, "host") : "",
                   started[0] != '\0' ? ", " : "", started, json_get_text(run, "verdict"));
}

static void text_changes(const Page *page) {
    const json_t *const changes = json_object_get(page->report->comparison, "changes");
    if (json_array_size(changes) > 0) {
        page_heading(page, "Changes in the machine");
    }
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *const change = json_array_get(changes, i);
        const char *const device = json_get_text(change, "device");
        page_paragraph(
            page, COLOUR_PLAIN,
            label("  %s%s%s: ", device, device[0] != '\0' ? " " : "", json_get_text(change, "what")).text,
            "%s -> %s", json_get_text(change, "old"), json_get_text(change, "new"));
    }
}

static Label describe_side(const Page *page, const json_t *row, const char *side) {
    const Label figure = text_comparison_figure(page, row, label("%s_value", side).text);
    return figure.text[0] != '\0' ? figure : label("%s", json_get_text(row, label("%s_status", side).text));
}

static Label describe_means(const json_t *row) {
    const int64_t sizes[] = {json_get_integer(row, "old_bytes"), json_get_integer(row, "new_bytes")};
    const bool detours[] = {json_object_get(row, "old_route") != NULL,
                            json_object_get(row, "new_route") != NULL};
    Label words = {{0}};
    if (detours[0] || detours[1]) {
        words = label(" (%sstaged)", detours[0] == detours[1] ? "" : detours[1] ? "now " : "was ");
    }
    if (sizes[0] > 0 && sizes[1] > 0 && sizes[0] != sizes[1]) {
        TEXT_APPEND(words.text, " (%s, now %s)", format_size((uint64_t)sizes[0]).text,
                    format_size((uint64_t)sizes[1]).text);
    }
    return words;
}

static void add_path(const Page *page, Table *table, const json_t *row, Change change) {
    const Colour ink = change <= CHANGE_WORSE    ? COLOUR_RED
                       : change <= CHANGE_MENDED ? COLOUR_GREEN
                                                 : COLOUR_PLAIN;
    const double tolerance = comparison_number(row, "tolerance");
    table_add(table, ink, "%s", change_names[change]);
    TABLE_ADD(table, describe_side(page, row, "old").text, describe_side(page, row, "new").text);
    table_add(table, ink, "%s", text_comparison_percent(row).text);
    TABLE_ADD(table, isnan(tolerance) ? "" : label("%.3g%%", tolerance).text);
    table_add(table, COLOUR_PLAIN, "%s%s", json_get_text(row, "path"), describe_means(row).text);
}

static void text_pair(const Page *page) {
    const json_t *const paths = json_object_get(page->report->comparison, "paths");
    page_heading(page, "Runs");
    text_run(page, "old");
    text_run(page, "new");
    text_changes(page);
    Table table = {.alignment = "lrrrrl"};
    TABLE_ADD(&table, "", "old", "new", "change", "allowed", "path");
    char tally[sizeof(Label) * 3] = "";
    for (Change change = 0; change < CHANGE_COUNT; change++) {
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(paths); i++) {
            const json_t *const row = json_array_get(paths, i);
            const bool fits = strcmp(json_get_text(row, "outcome"), change_names[change]) == 0;
            count += fits;
            if (fits && (change < CHANGE_SAME || page->look.whole)) {
                add_path(page, &table, row, change);
            }
        }
        if (count > 0) {
            TEXT_APPEND(tally, "%s%zu %s", tally[0] != '\0' ? ", " : "", count, change_names[change]);
        }
    }
    page_heading(page, "Paths (rates in %s)", page_rate_unit(page).text);
    page_paragraph(page, COLOUR_PLAIN, "  ", "%s", tally[0] != '\0' ? tally : "none");
    table_print(page, &table);
}

void text_comparison(const Page *page) {
    (comparison_is_pair(page->report->comparison) ? text_pair : text_fleet)(page);
}
