/* The page of `busmeter compare` for two runs. */
#include "render/comparison.h"

#include "util/units.h"

static void text_run(const Page *page, const char *lead, const ComparedRun *run) {
    const bool is_own = run->origin[0] == '\0';
    page_paragraph(page, COLOUR_BOLD, lead, "%s: %s%s%s%s%s, verdict %s", run->file,
                   is_own ? run->command : run->origin, is_own ? " on " : "", is_own ? run->host : "",
                   run->started[0] != '\0' ? ", " : "", run->started,
                   run->verdict < VERDICT_COUNT ? verdict_names[run->verdict] : "unknown");
}

static Label describe_figure(const Page *page, const ComparedPath *row, const PathFigure *figure) {
    return isnan(figure->value) ? excerpt(figure->status) : compared_figure(page, row->unit, figure->value);
}

static Label describe_route_and_size(const PathFigure *old, const PathFigure *new) {
    const bool was_staged = old->route[0] != '\0';
    const bool is_staged = new->route[0] != '\0';
    Label words = {{0}};
    if (was_staged || is_staged) {
        words = label(" (%sstaged)", was_staged == is_staged ? "" : is_staged ? "now " : "was ");
    }
    if (old->bytes > 0 && new->bytes > 0 && old->bytes != new->bytes) {
        TEXT_APPEND(words.text, " (%s, now %s)", format_size(old->bytes).text, format_size(new->bytes).text);
    }
    return words;
}

static void add_path(const Page *page, Table *table, const ComparedPath *row) {
    const Colour colour = row->outcome <= CHANGE_WORSE    ? COLOUR_RED
                          : row->outcome <= CHANGE_MENDED ? COLOUR_GREEN
                                                          : COLOUR_PLAIN;
    table_add(table, colour, "%s", change_names[row->outcome]);
    TABLE_ADD(table, describe_figure(page, row, &row->old).text, describe_figure(page, row, &row->new).text);
    table_add(table, colour, "%s", compared_percent(row->percent).text);
    TABLE_ADD(table, isnan(row->tolerance) ? "" : label("%.3g%%", row->tolerance).text);
    table_add(table, COLOUR_PLAIN, "%s%s", row->path, describe_route_and_size(&row->old, &row->new).text);
}

static void text_paths(const Page *page, const Comparison *comparison) {
    Table table = {.alignment = "lrrrrl"};
    TABLE_ADD(&table, "", "old", "new", "change", "allowed", "path");
    Label tally = {{0}};
    for (Change change = 0; change < CHANGE_COUNT; change++) {
        size_t count = 0;
        FOR_EACH(row, comparison->paths, comparison->path_count) {
            count += row->outcome == change;
            if (row->outcome == change && (change < CHANGE_SAME || page->options.whole)) {
                add_path(page, &table, row);
            }
        }
        JOIN_INTO(tally.text, ", ", count > 0 ? label("%zu %s", count, change_names[change]).text : "");
    }
    page_heading(page, "Paths (rates in %s)", page_rate_unit(page).text);
    page_paragraph(page, COLOUR_PLAIN, "  ", "%s", tally.text[0] != '\0' ? tally.text : "none");
    table_print(page, &table);
}

void text_comparison(const Page *page) {
    const Comparison *const comparison = &page->report->comparison;
    if (comparison->mode == COMPARISON_FLEET) {
        text_fleet(page);
        return;
    }
    page_heading(page, "Runs");
    text_run(page, "  old  ", &comparison->old);
    text_run(page, "  new  ", &comparison->new);
    if (comparison->change_count > 0) {
        page_heading(page, "Changes in the machine");
    }
    FOR_EACH(change, comparison->changes, comparison->change_count) {
        const Label lead = label("  %s%s%s: ", endpoint_name(change->device).text,
                                 is_gpu(change->device) ? " " : "", change->what);
        page_paragraph(page, COLOUR_PLAIN, lead.text, "%s -> %s", change->old, change->new);
    }
    text_paths(page, comparison);
}
