/* The page of `busmeter compare` for a fleet. */
#include "model/comparison.h"
#include "render/comparison.h"
#include "util/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A screenful. With more, each GPU of a node gets one line. */
#define OUTLIERS_IN_FULL 40
/* The pairs of three GPUs are still a short list. */
#define PAIRS_IN_FULL 6

static const json_t *list_at(const Page *page, const char *key) {
    return json_object_get(page->report->comparison, key);
}

static bool agree_on(const json_t *a, const json_t *b, const char *key) {
    const json_t *const values[] = {json_object_get(a, key), json_object_get(b, key)};
    return values[0] == values[1] || json_equal(values[0], values[1]);
}

static void text_tally(const Page *page) {
    static const char *const verdicts[] = {"pass", "warn", "fail", "inconclusive"};
    const json_t *const nodes = list_at(page, "nodes");
    Label tally = {{0}};
    for (size_t k = 0; k < COUNT_OF(verdicts); k++) {
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(nodes); i++) {
            count += strcmp(json_get_text(json_array_get(nodes, i), "verdict"), verdicts[k]) == 0;
        }
        if (count > 0) {
            TEXT_APPEND(tally.text, "%s %zu %s", tally.text[0] != '\0' ? "," : "; their own verdicts:", count,
                        verdicts[k]);
        }
    }
    const size_t groups = json_array_size(list_at(page, "groups"));
    const size_t ignored = json_array_size(list_at(page, "ignored"));
    page_heading(page, "Fleet");
    page_paragraph(
        page, COLOUR_PLAIN, "  ", "%zu report%s in %zu group%s%s.%s", json_array_size(nodes),
        plural(json_array_size(nodes)), groups, plural(groups), tally.text,
        ignored > 0
            ? label(" Ignored, as comparisons or other formats: %zu file%s.", ignored, plural(ignored)).text
            : "");
}

static const char *const quantile_keys[] = {"minimum", "p5", "median", "p95", "maximum"};

static void add_distribution(const Page *page, Table *table, const json_t *row) {
    const int64_t outliers = json_get_integer(row, "outliers");
    for (size_t i = 0; i < COUNT_OF(quantile_keys); i++) {
        table_add(table, strcmp(quantile_keys[i], "median") == 0 ? COLOUR_BOLD : COLOUR_PLAIN, "%s",
                  text_comparison_figure(page, row, quantile_keys[i]).text);
    }
    table_add(table, COLOUR_RED, "%s", outliers > 0 ? label("%" PRId64, outliers).text : "");
    table_add(table, COLOUR_PLAIN, "%s%s", json_get_text(row, "path"),
              strcmp(json_get_text(row, "route"), "staged") == 0 &&
                      strstr(json_get_text(row, "path"), "staged") == NULL
                  ? ", staged"
                  : "");
}

/* One line for many pairs: their extremes, and the median of each other column. */
static void add_pairs(const Page *page, Table *table, const json_t *paths, size_t first, size_t count) {
    json_t *const merged = json_copy(json_array_get(paths, first));
    double *const values = allocate(count, sizeof *values);
    for (size_t k = 0; k < COUNT_OF(quantile_keys); k++) {
        double extreme = NAN;
        for (size_t i = 0; i < count; i++) {
            values[i] =
                json_number_value(json_object_get(json_array_get(paths, first + i), quantile_keys[k]));
            extreme = k == 0 ? fmin(extreme, values[i]) : fmax(extreme, values[i]);
        }
        const bool is_extreme = k == 0 || k + 1 == COUNT_OF(quantile_keys);
        json_put_real(merged, quantile_keys[k], is_extreme ? extreme : summarise(values, count).median);
    }
    uint64_t outliers = 0;
    for (size_t i = 0; i < count; i++) {
        outliers += (uint32_t)json_get_integer(json_array_get(paths, first + i), "outliers");
    }
    json_put_integer(merged, "outliers", (int64_t)outliers);
    json_put_text(merged, "path", json_get_text(merged, "kind"));
    add_distribution(page, table, merged);
    json_decref(merged);
    free(values);
}

static size_t count_like_pairs(const json_t *paths, size_t first) {
    const json_t *const row = json_array_get(paths, first);
    const char *const ends[] = {json_get_text(row, "from"), json_get_text(row, "to")};
    const bool is_pair =
        strcmp(ends[0], ends[1]) != 0 && strcmp(ends[0], "host") != 0 && strcmp(ends[1], "host") != 0;
    size_t count = 1;
    while (is_pair && first + count < json_array_size(paths) &&
           agree_on(row, json_array_get(paths, first + count), "kind") &&
           agree_on(row, json_array_get(paths, first + count), "group")) {
        count++;
    }
    return count;
}

/* Its paths are those from `*next` on. */
static void text_group(const Page *page, const json_t *group, size_t *next) {
    const json_t *const paths = list_at(page, "paths");
    const int64_t id = json_get_integer(group, "id");
    const int64_t nodes = json_get_integer(group, "nodes");
    const char *const gpu = json_get_text(group, "gpu");
    const char *const cpu = json_get_text(group, "cpu");
    const char *const origin = json_get_text(group, "origin");
    page_heading(page, "Group %" PRId64 ": %" PRId64 " node%s (rates in %s)", id, nodes,
                 plural((uint64_t)nodes), page_rate_unit(page).text);
    page_paragraph(page, COLOUR_PLAIN, "  ", "%" PRId64 " x %s%s%s, from %s", json_get_integer(group, "gpus"),
                   gpu[0] != '\0' ? gpu : "GPU", cpu[0] != '\0' ? ", " : "", cpu,
                   origin[0] != '\0' ? origin : json_get_text(group, "command"));
    Table table = {.alignment = "rrrrrrl"};
    TABLE_ADD(&table, "min", "5%", "median", "95%", "max", "out", "path");
    while (*next < json_array_size(paths) && json_get_integer(json_array_get(paths, *next), "group") == id) {
        const size_t pairs = page->look.whole ? 1 : count_like_pairs(paths, *next);
        if (pairs > PAIRS_IN_FULL) {
            add_pairs(page, &table, paths, *next, pairs);
        }
        for (size_t i = 0; i < pairs && pairs <= PAIRS_IN_FULL; i++) {
            add_distribution(page, &table, json_array_get(paths, *next + i));
        }
        *next += pairs;
    }
    table_print(page, &table);
}

/* How often each host's name occurs. */
static json_t *count_hosts(const json_t *nodes) {
    json_t *const counts = json_object();
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const char *const host = json_get_text(json_array_get(nodes, i), "host");
        json_put_integer(counts, host, json_get_integer(counts, host) + 1);
    }
    return counts;
}

static void add_host(Table *table, const json_t *hosts, const json_t *row) {
    const char *const host = json_get_text(row, "host");
    TABLE_ADD(table, host, json_get_integer(hosts, host) > 1 ? json_get_text(row, "file") : "");
}

static void print_titled(const Page *page, const char *title, Table *table) {
    if (table->count > strlen(table->alignment)) {
        page_heading(page, "%s", title);
    }
    table_print(page, table);
}

static void text_outliers(const Page *page, const json_t *hosts) {
    const json_t *const outliers = list_at(page, "outliers");
    const size_t count = json_array_size(outliers);
    const bool in_full = page->look.whole || count <= OUTLIERS_IN_FULL;
    Table table = {.alignment = "lllrrrrl"};
    TABLE_ADD(&table, "host", "file", "GPU", "value", "median", "", "more", "path");
    for (size_t first = 0, next = 1; first < count; first = next++) {
        const json_t *const row = json_array_get(outliers, first);
        while (!in_full && next < count && agree_on(row, json_array_get(outliers, next), "file") &&
               agree_on(row, json_array_get(outliers, next), "device")) {
            next++;
        }
        add_host(&table, hosts, row);
        TABLE_ADD(&table, json_get_text(row, "device"), text_comparison_figure(page, row, "value").text,
                  text_comparison_figure(page, row, "median").text);
        table_add(&table, COLOUR_RED, "%s", text_comparison_percent(row).text);
        TABLE_ADD(&table, next - first > 1 ? label("%zu", next - first - 1).text : "",
                  json_get_text(row, "path"));
    }
    print_titled(page, in_full ? "Outliers" : "Outliers: each GPU's worst, and how many more it has", &table);
}

static void text_troubled_nodes(const Page *page, const json_t *hosts) {
    const json_t *const nodes = list_at(page, "nodes");
    Table table = {.alignment = "lllrl"};
    TABLE_ADD(&table, "host", "file", "verdict", "GPUs missing", "for");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *const node = json_array_get(nodes, i);
        const char *const verdict = json_get_text(node, "verdict");
        const int64_t missing = json_get_integer(node, "missing_gpus");
        const bool has_failed = strcmp(verdict, "fail") == 0;
        if (has_failed || missing > 0 || strcmp(verdict, "inconclusive") == 0 ||
            (page->look.whole && strcmp(verdict, "warn") == 0)) {
            add_host(&table, hosts, node);
            table_add(&table, has_failed ? COLOUR_RED : COLOUR_PLAIN, "%s", verdict);
            table_add(&table, COLOUR_RED, "%s", missing > 0 ? label("%" PRId64, missing).text : "");
            TABLE_ADD(&table, json_get_text(node, "codes"));
        }
    }
    print_titled(page, "Nodes that did not pass, or lack a GPU", &table);
}

static void text_unreadable(const Page *page) {
    const json_t *const files = list_at(page, "unreadable");
    Table table = {.alignment = "ll"};
    TABLE_ADD(&table, "file", "reason");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *const row = json_array_get(files, i);
        TABLE_ADD(&table, json_get_text(row, "file"), json_get_text(row, "reason"));
    }
    print_titled(page, "Files that could not be read", &table);
}

void text_fleet(const Page *page) {
    text_tally(page);
    const json_t *const groups = list_at(page, "groups");
    size_t next_path = 0;
    for (size_t i = 0; i < json_array_size(groups); i++) {
        text_group(page, json_array_get(groups, i), &next_path);
    }
    json_t *const hosts = count_hosts(list_at(page, "nodes"));
    text_outliers(page, hosts);
    text_troubled_nodes(page, hosts);
    text_unreadable(page);
    json_decref(hosts);
}
