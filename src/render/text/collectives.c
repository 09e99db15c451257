/* Collectives: the nodes that ran them, the trials of --find-slow, and each sweep. */
#include "model/node_search.h"
#include "model/result_lookup.h"
#include "render/result_list.h"
#include "render/text/text.h"
#include "util/host_list.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BAR_COLUMNS 28

/* Like nodes share a line. */
static void text_nodes(const Page *page) {
    const CollectiveJob *const job = &page->report->job;
    json_t *const kinds = json_object();
    FOR_EACH(node, job->nodes, job->node_count) {
        const bool has_nvlinks = node->nvlink_limit > 0;
        const double inside = has_nvlinks ? node->nvlink_limit : node->pcie_limit;
        Joined kind = {0};
        join(&kind, "", "%s", node->left_out ? "left out" : "");
        join(&kind, "; ", "%zu x %s", node->gpu_count, node->gpu_count > 0 ? node->gpus->name : "GPU");
        join(&kind, ", ", "%s",
             inside > 0 ? label("%s %s", has_nvlinks ? "NVLink" : "PCIe", page_rate(page, inside).text).text
                        : "");
        join(&kind, ", ", "%s",
             node->network_limit > 0 && job->node_count > 1
                 ? label("NICs %s", page_rate(page, node->network_limit).text).text
                 : "");
        join(&kind, ", ", "%s%s", node->nccl_version[0] != '\0' ? "NCCL " : "", node->nccl_version);
        json_array_append_new(json_array_at(group_at(kinds, joined_text(&kind)), "names"),
                              json_text(node->name));
        free(kind.bytes);
    }
    page_heading(page, "Nodes, with their links' limits in %s", page_rate_unit(page).text);
    FOR_EACH_ENTRY(kind, kinds) {
        const json_t *const list = json_object_get(json_object_iter_value(kind), "names");
        const char **const names = allocate(json_array_size(list), sizeof *names);
        for (size_t i = 0; i < json_array_size(list); i++) {
            names[i] = json_text_of(json_array_get(list, i));
        }
        char *const hosts = host_list_compress(names, json_array_size(list));
        page_paragraph(page, COLOUR_PLAIN, "  ", "%s: %s", hosts, json_object_iter_key(kind));
        free(hosts);
        free(names);
    }
    json_decref(kinds);
}

static void add_round(const Page *page, Table *table, const NodeTrial *trials, size_t count) {
    double *const rates = allocate(count, sizeof *rates);
    size_t measured = 0;
    size_t alone = 0;
    FOR_EACH(trial, trials, count) {
        rates[measured] = trial->value;
        measured += trial->cause == CAUSE_NONE && trial->value > 0;
        alone += trial->second == NO_JOB_NODE;
    }
    sort_doubles(rates, measured);
    const size_t numbers[] = {trials->round, alone, count - alone, count - measured};
    FOR_EACH(number, numbers, COUNT_OF(numbers)) {
        TABLE_ADD(table, *number > 0 ? label("%zu", *number).text : "");
    }
    const size_t places[] = {0, measured / 2, measured - 1};
    FOR_EACH(place, places, COUNT_OF(places)) {
        TABLE_ADD(table, measured > 0 ? page_rate(page, rates[*place]).text : "");
    }
    free(rates);
}

static void text_trials(const Page *page) {
    const CollectiveJob *const job = &page->report->job;
    Table table = {.alignment = "rrrrrrr"};
    TABLE_ADD(&table, "round", "alone", "pairs", "failed", "slowest", "median", "fastest");
    for (size_t first = 0, end = 0; first < job->trial_count; first = end) {
        while (end < job->trial_count && job->trials[end].round == job->trials[first].round) {
            end++;
        }
        add_round(page, &table, job->trials + first, end - first);
    }
    table_print_under(page,
                      label("Trials: all-reduce of %s, bus bandwidth in %s",
                            format_size(job->trial_bytes).text, page_rate_unit(page).text)
                          .text,
                      &table);
}

static Label small_rate(const Page *page, double rate) {
    return rate > 0 && rate * page_rate_scale(page) < 0.001 ? label("<0.001") : page_rate(page, rate);
}

static void add_size(const Page *page, Table *table, const CollectiveResult *result, double highest) {
    TABLE_ADD(table, format_size(result->bytes).text);
    if (!result_is_ok(result)) {
        TABLE_ADD(table, "", "");
        table_add_status(table, result->base.cause);
        TABLE_ADD(table, "");
        return;
    }
    TABLE_ADD(table, result->seconds > 0 ? format_time(result->seconds).text : "",
              result->algorithm_bandwidth > 0 ? small_rate(page, result->algorithm_bandwidth).text : "");
    table_add(table, COLOUR_BOLD, "%s", small_rate(page, result->base.summary.median).text);
    table_add(table, COLOUR_CYAN, "%s",
              page_bar(page, collective_plotted_rate(result) / highest, BAR_COLUMNS).text);
}

static void text_sweep(const Page *page, Result *const *results, size_t count) {
    const CollectiveResult *const first = as_collective(*results);
    double highest = 1e-12;
    FOR_EACH(result, results, count) {
        highest = fmax(highest, collective_plotted_rate(as_collective(*result)));
    }
    Table table = {.alignment = "rrrrl"};
    TABLE_ADD(&table, "size", "time", label("algorithm %s", page_rate_unit(page).text).text,
              label("bus %s", page_rate_unit(page).text).text, "");
    FOR_EACH(result, results, count) {
        add_size(page, &table, as_collective(*result), highest);
    }
    page_heading(page, "%s%s%s", collective_title(first).text, first->latency_seconds > 0 ? "; latency " : "",
                 first->latency_seconds > 0 ? format_time(first->latency_seconds).text : "");
    table_print(page, &table);
}

static void text_best(const Page *page) {
    size_t count = 0;
    const CollectiveResult **const runs = best_collectives(page->report, &count);
    Table table = {.alignment = "lrrrrr"};
    TABLE_ADD(&table, "", "GPUs", "hosts", "size", page_rate_unit(page).text, "latency");
    FOR_EACH(run, runs, count) {
        TABLE_ADD(&table, (*run)->name, (*run)->ranks > 0 ? label("%u", (*run)->ranks).text : "",
                  (*run)->hosts > 0 ? label("%u", (*run)->hosts).text : "", format_size((*run)->bytes).text);
        table_add(&table, COLOUR_BOLD, "%s", page_rate(page, (*run)->base.summary.median).text);
        TABLE_ADD(&table, (*run)->latency_seconds > 0 ? format_time((*run)->latency_seconds).text : "");
    }
    table_print_under(page, "Collectives, by their best bus bandwidth", &table);
    free(runs);
}

void text_collectives(const Page *page) {
    const Report *const report = page->report;
    if (report->job.is_whole_run) {
        text_nodes(page);
        text_trials(page);
    }
    for (size_t first = 0, count = 0; first < report->result_count; first += MAX(count, 1)) {
        count = collective_sweep_length(report, first);
        if (count > 0 && report->job.is_whole_run) {
            text_sweep(page, report->results + first, count);
        }
    }
    text_best(page);
}
