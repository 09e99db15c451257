/* The page of `busmeter compare` for a fleet. */
#include "render/comparison.h"

#include <stdlib.h>

/* A screenful. With more, each GPU of a node gets one line. */
#define OUTLIERS_IN_FULL 40
/* The pairs of three GPUs are still a short list. */
#define PAIRS_IN_FULL 6

static Label unless_zero(size_t count) {
    return count > 0 ? label("%zu", count) : label("%s", "");
}

static void text_tally(const Page *page, const Comparison *fleet) {
    Label tally = {{0}};
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        size_t count = 0;
        FOR_EACH(node, fleet->nodes, fleet->node_count) {
            count += node->verdict == verdict;
        }
        if (count > 0) {
            TEXT_APPEND(tally.text, "%s %zu %s", tally.text[0] != '\0' ? "," : "; their own verdicts:", count,
                        verdict_names[verdict]);
        }
    }
    const Label ignored = label(" Ignored, as comparisons or other formats: %zu file%s.",
                                fleet->ignored_count, plural(fleet->ignored_count));
    page_heading(page, "Fleet");
    page_paragraph(page, COLOUR_PLAIN, "  ", "%zu report%s in %zu group%s%s.%s", fleet->node_count,
                   plural(fleet->node_count), fleet->group_count, plural(fleet->group_count), tally.text,
                   fleet->ignored_count > 0 ? ignored.text : "");
}

static void add_distribution(const Page *page, Table *table, const ComparedPath *row) {
    for (size_t i = 0; i < QUANTILE_COUNT; i++) {
        table_add(table, i == QUANTILE_MEDIAN ? COLOUR_BOLD : COLOUR_PLAIN, "%s",
                  compared_figure(page, row->unit, row->quantiles[i]).text);
    }
    const bool is_detour =
        strcmp(json_get_text(row->identity, "route"), "staged") == 0 && strstr(row->path, "staged") == NULL;
    table_add(table, COLOUR_RED, "%s", unless_zero(row->outliers).text);
    table_add(table, COLOUR_PLAIN, "%s%s", row->path, is_detour ? ", staged" : "");
}

/* One row for many pairs of GPUs: their extremes, and the median of each other column. It borrows its texts.
 */
static ComparedPath merge_pairs(const ComparedPath *rows, size_t count) {
    ComparedPath merged = *rows;
    merged.path = rows->kind;
    double *const values = allocate(count, sizeof *values);
    for (size_t k = 0; k < QUANTILE_COUNT; k++) {
        for (size_t i = 0; i < count; i++) {
            values[i] = isnan(rows[i].quantiles[k]) ? 0 : rows[i].quantiles[k];
        }
        sort_doubles(values, count);
        merged.quantiles[k] = k == QUANTILE_MINIMUM   ? values[0]
                              : k == QUANTILE_MAXIMUM ? values[count - 1]
                                                      : round_figure(summarise(values, count).median);
    }
    for (size_t i = 1; i < count; i++) {
        merged.outliers += rows[i].outliers;
    }
    free(values);
    return merged;
}

/* How many of the leading rows are pairs of GPUs of one kind and group; 1 if the first is no pair. */
static size_t count_like_pairs(const ComparedPath *rows, size_t most) {
    const char *const from = json_get_text(rows->identity, "from");
    const char *const to = json_get_text(rows->identity, "to");
    const bool is_pair = strcmp(from, to) != 0 && strcmp(from, "host") != 0 && strcmp(to, "host") != 0;
    size_t count = 1;
    while (is_pair && count < most && rows[count].group == rows->group &&
           strcmp(rows[count].kind, rows->kind) == 0) {
        count++;
    }
    return count;
}

/* The group's paths start at `next`. Returns where those of the next group start. */
static size_t text_group(const Page *page, const Comparison *fleet, const ComparedGroup *group, size_t next) {
    page_heading(page, "Group %u: %u node%s (rates in %s)", group->id, group->nodes, plural(group->nodes),
                 page_rate_unit(page).text);
    page_paragraph(page, COLOUR_PLAIN, "  ", "%u x %s%s%s, from %s", group->gpus,
                   group->gpu[0] != '\0' ? group->gpu : "GPU", group->cpu[0] != '\0' ? ", " : "", group->cpu,
                   group->origin[0] != '\0' ? group->origin : group->command);
    Table table = {.alignment = "rrrrrrl"};
    TABLE_ADD(&table, "min", "5%", "median", "95%", "max", "out", "path");
    while (next < fleet->path_count && fleet->paths[next].group == group->id) {
        const ComparedPath *const rows = &fleet->paths[next];
        const size_t pairs = page->options.whole ? 1 : count_like_pairs(rows, fleet->path_count - next);
        const ComparedPath row = pairs > PAIRS_IN_FULL ? merge_pairs(rows, pairs) : *rows;
        add_distribution(page, &table, &row);
        next += pairs > PAIRS_IN_FULL ? pairs : 1;
    }
    table_print(page, &table);
    return next;
}

/* `hosts` counts each name's reports. The file is shown only where the name does not tell them apart. */
static void add_host(Table *table, const json_t *hosts, const char *host, const char *file) {
    TABLE_ADD(table, host, json_get_integer(hosts, host) > 1 ? file : "");
}

static void text_outliers(const Page *page, const Comparison *fleet, const json_t *hosts) {
    const bool in_full = page->options.whole || fleet->outlier_count <= OUTLIERS_IN_FULL;
    Table table = {.alignment = "lllrrrrl"};
    TABLE_ADD(&table, "host", "file", "GPU", "value", "median", "", "more", "path");
    for (size_t first = 0, next = 1; first < fleet->outlier_count; first = next++) {
        const Outlier *const row = &fleet->outliers[first];
        while (!in_full && next < fleet->outlier_count &&
               strcmp(row->file, fleet->outliers[next].file) == 0 &&
               same_endpoint(row->device, fleet->outliers[next].device)) {
            next++;
        }
        add_host(&table, hosts, row->host, row->file);
        TABLE_ADD(&table, endpoint_name(row->device).text, compared_figure(page, row->unit, row->value).text,
                  compared_figure(page, row->unit, row->median).text);
        table_add(&table, COLOUR_RED, "%s", compared_percent(row->percent).text);
        TABLE_ADD(&table, unless_zero(next - first - 1).text, row->path);
    }
    table_print_under(page, in_full ? "Outliers" : "Outliers: each GPU's worst, and how many more it has",
                      &table);
}

static void text_troubled_nodes(const Page *page, const Comparison *fleet, const json_t *hosts) {
    Table table = {.alignment = "lllrl"};
    TABLE_ADD(&table, "host", "file", "verdict", "GPUs missing", "for");
    FOR_EACH(node, fleet->nodes, fleet->node_count) {
        const Verdict verdict = node->verdict;
        if (node->missing_gpus > 0 ||
            (verdict == VERDICT_WARN ? page->options.whole : verdict != VERDICT_PASS)) {
            add_host(&table, hosts, node->host, node->file);
            table_add(&table, verdict == VERDICT_FAIL ? COLOUR_RED : COLOUR_PLAIN, "%s",
                      verdict < VERDICT_COUNT ? verdict_names[verdict] : "unknown");
            table_add(&table, COLOUR_RED, "%s", unless_zero(node->missing_gpus).text);
            TABLE_ADD(&table, node->codes);
        }
    }
    table_print_under(page, "Nodes that did not pass, or lack a GPU", &table);
}

void text_fleet(const Page *page) {
    const Comparison *const fleet = &page->report->comparison;
    text_tally(page, fleet);
    size_t next_path = 0;
    FOR_EACH(group, fleet->groups, fleet->group_count) {
        next_path = text_group(page, fleet, group, next_path);
    }
    json_t *const hosts = json_object();
    FOR_EACH(node, fleet->nodes, fleet->node_count) {
        json_object_set_new_nocheck(hosts, node->host, json_integer(json_get_integer(hosts, node->host) + 1));
    }
    text_outliers(page, fleet, hosts);
    text_troubled_nodes(page, fleet, hosts);
    json_decref(hosts);
    Table table = {.alignment = "ll"};
    TABLE_ADD(&table, "file", "reason");
    FOR_EACH(row, fleet->unreadable, fleet->unreadable_count) {
        TABLE_ADD(&table, row->file, row->reason);
    }
    table_print_under(page, "Files that could not be read", &table);
}
