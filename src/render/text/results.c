/* Every result: as a row of the list or, in a sweep, as a point of a curve. */
#include "render/text/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A spread above this is pointed out: the figure may well differ by more in the next run. */
#define NOISY_SPREAD 0.05
#define CURVE_COLUMNS 40

static void add_word(Label *words, bool condition, const char *word) {
    if (condition) {
        TEXT_APPEND(words->text, "%s%s", words->text[0] != '\0' ? ", " : "", word);
    }
}

/* What sets a result apart from a plain copy of pinned memory, pushed by its source. */
static Label describe_variant(const Page *page, const Path *path) {
    const TransferMode *const mode = &path->mode;
    Label words = {{0}};
    add_word(&words, mode->figure == METRIC_QUEUE_TIME, "queueing");
    add_word(&words, mode->figure == METRIC_CHASE_TIME, "chase");
    add_word(&words, mode->operation != OPERATION_COPY, operation_names[mode->operation]);
    add_word(&words, mode->memory != MEMORY_PINNED && mode->api != API_CPU, memory_names[mode->memory]);
    add_word(&words,
             flow_kind(&path->flow) == PATH_PEER && path->flow.initiator == path->flow.to &&
                 mode->figure != METRIC_CHASE_TIME,
             "pulled");
    add_word(&words, path->flow.numa_node != NO_NODE && report_node_count(page->report) > 1,
             label("node %d", path->flow.numa_node).text);
    return words;
}

static Label describe_queue(const TransferDetails *details) {
    Label text = label(
        "%s%s", details->queue,
        details->source_type != NO_MEMORY_TYPE || details->destination_type != NO_MEMORY_TYPE ? " " : "");
    if (details->source_type != NO_MEMORY_TYPE) {
        TEXT_APPEND(text.text, "%d", details->source_type);
    }
    if (details->destination_type != NO_MEMORY_TYPE) {
        TEXT_APPEND(text.text, "%s%d", details->source_type != NO_MEMORY_TYPE ? ">" : "",
                    details->destination_type);
    }
    return text;
}

static Label describe_notes(const Result *result) {
    const TransferDetails *const details = &result->details;
    Label words = {{0}};
    add_word(&words, details->queue[0] != '\0', describe_queue(details).text);
    add_word(&words, details->through[0] != '\0', details->through);
    add_word(&words, details->instructions[0] != '\0', details->instructions);
    add_word(&words, details->threads > 1, label("%u threads", details->threads).text);
    add_word(&words, result->cached, "cache");
    add_word(&words, summary_spread(&result->summary) > NOISY_SPREAD, "noisy");
    add_word(&words, !result->verified, "unverified");
    add_word(&words, result_is_misplaced(result), label("landed on node %d", details->landed_node).text);
    return words;
}

static Label describe_spread(const Result *result) {
    const double percent = 100 * summary_spread(&result->summary);
    return isnan(percent) ? label("%s", "") : label("%.*f%%", percent < 9.95, percent);
}

static void add_row(const Page *page, Table *table, const Result *result, const char **last_reason) {
    const Path *const path = &result->path;
    const double value = result->summary.median;
    TABLE_ADD(table, flow_name(&path->flow).text, describe_variant(page, path).text,
              method_names[path->mode.method],
              flow_kind(&path->flow) == PATH_PEER ? route_names[path->flow.route] : "",
              format_size(path->bytes).text);
    if (!result_is_ok(result)) {
        table_add(table, cause_is_fault(result->cause) ? COLOUR_RED : COLOUR_YELLOW, "%s",
                  result_status(result));
        TABLE_ADD(table, "", "", strcmp(result->reason, *last_reason) == 0 ? "likewise" : result->reason);
        *last_reason = result->reason;
        return;
    }
    table_add(table, COLOUR_BOLD, "%s",
              (path->mode.figure == METRIC_RATE ? page_rate(page, value) : format_time(value / GIGA)).text);
    TABLE_ADD(table, describe_spread(result).text,
              isnan(result->limit) ? "" : label("%.0f%%", 100 * value / result->limit).text,
              describe_notes(result).text);
}

static bool same_section(const Result *a, const Result *b) {
    return a->path.mode.api == b->path.mode.api && a->path.mode.traffic == b->path.mode.traffic &&
           (a->path.mode.figure == METRIC_RATE) == (b->path.mode.figure == METRIC_RATE);
}

static const char *section_title(const TransferMode *mode) {
    static const char *const titles[TRAFFIC_COUNT] = {
        "one path at a time", "both ways at once", "all GPUs at once",      "all GPUs both ways at once",
        "all to one",         "one to all",        "separate pairs at once"};
    if (mode->api == API_CPU) {
        return mode->traffic == TRAFFIC_ALL ? "all cores" : "one core";
    }
    return mode->figure == METRIC_RATE ? titles[mode->traffic] : "latency";
}

static void text_section(const Page *page, const Result *results, const bool *in_sweep, size_t count) {
    const TransferMode *const mode = &results[0].path.mode;
    Table table = {.alignment = "llllrrrrl"};
    TABLE_ADD(&table, "path", "", "method", "route", "size",
              mode->figure == METRIC_RATE ? page_rate_unit(page).text : "time", page->look.utf8 ? "±" : "+-",
              "limit", "");
    const size_t heading_cells = table.count;
    const char *last_reason = "";
    for (size_t i = 0; i < count; i++) {
        const Result *const result = &results[i];
        if (in_sweep[i]) {
            continue;
        }
        add_row(page, &table, result, &last_reason);
        if (!isnan(result->total) && (i + 1 == count || results[i + 1].group != result->group)) {
            TABLE_ADD(&table, "  together", "", "", "", "");
            table_add(&table, COLOUR_BOLD, "%s", page_rate(page, result->total).text);
            TABLE_ADD(&table, "", "", "");
        }
    }
    if (table.count > heading_cells) {
        page_heading(page, "%s, %s", api_titles[mode->api], section_title(mode));
    }
    table_print(page, &table);
}

static void text_legend(const Page *page) {
    const Report *const report = page->report;
    bool has_limit = false;
    bool has_queue[API_COUNT] = {false};
    bool has_cache = false;
    bool has_figure = false;
    for (size_t i = 0; i < report->result_count; i++) {
        const Result *const result = &report->results[i];
        if (result_is_ok(result)) {
            has_figure = true;
            has_limit = has_limit || !isnan(result->limit);
            has_queue[result->path.mode.api] |= result->details.queue[0] != '\0';
            has_cache = has_cache || result->cached;
        }
    }
    if (has_figure) {
        page_gap(page);
        page_paragraph(page, COLOUR_PLAIN, "  ",
                       "Medians, each byte counted once; %s spans their 95%% interval.%s%s%s%s",
                       page->look.utf8 ? "±" : "+-",
                       has_limit ? " limit: the share of what the link or memory can carry." : "",
                       has_queue[API_VULKAN]
                           ? " Vulkan's rows end with the queue and the memory types, source>destination."
                           : "",
                       has_queue[API_D3D12] ? " D3D12's rows end with the queue." : "",
                       has_cache ? " cache: small enough that a cache may have served it." : "");
    }
}

void text_results(const Page *page) {
    const Report *const report = page->report;
    bool *const in_sweep = allocate(report->result_count, sizeof *in_sweep);
    for (size_t i = 0; i < report->sweep_count; i++) {
        for (size_t k = 0; k < report->sweeps[i].count; k++) {
            in_sweep[report->sweeps[i].results[k]] = true;
        }
    }
    for (size_t first = 0, end = 0; first < report->result_count; first = end) {
        while (end < report->result_count && same_section(&report->results[first], &report->results[end])) {
            end++;
        }
        text_section(page, report->results + first, in_sweep + first, end - first);
    }
    free(in_sweep);
    text_legend(page);
}

static void text_sweep(const Page *page, const Sweep *sweep) {
    const Result *const results = page->report->results;
    const Path *const path = &results[sweep->results[0]].path;
    Label variant = describe_variant(page, path);
    add_word(&variant, flow_kind(&path->flow) == PATH_PEER, route_names[path->flow.route]);
    add_word(&variant, path->mode.traffic != TRAFFIC_ALONE, traffic_names[path->mode.traffic]);
    add_word(&variant, true, method_names[path->mode.method]);
    page_heading(page, "%s %s, %s", api_titles[path->mode.api], flow_name(&path->flow).text, variant.text);
    Table table = {.alignment = "rrrrll"};
    TABLE_ADD(&table, "size", page_rate_unit(page).text, page->look.utf8 ? "±" : "+-", "together", "", "");
    for (size_t i = 0; i < sweep->count; i++) {
        const Result *const result = &results[sweep->results[i]];
        const Label notes = describe_notes(result);
        Bar bar = page_bar(page, result->summary.median / sweep->best,
                           CURVE_COLUMNS - (result->group != 0 ? 10 : 0));
        for (size_t end = strlen(bar.text); end > 0 && bar.text[end - 1] == ' ';) {
            bar.text[--end] = '\0';
        }
        TABLE_ADD(&table, format_size(result->path.bytes).text, page_rate(page, result->summary.median).text,
                  describe_spread(result).text,
                  isnan(result->total) ? "" : page_rate(page, result->total).text);
        table_add(&table, COLOUR_CYAN, "%s", bar.text);
        TABLE_ADD(&table, notes.text);
    }
    table_print(page, &table);
    const bool crosses_half = isfinite(sweep->half_bytes);
    page_paragraph(page, COLOUR_PLAIN, "  ", "Fixed cost %s a copy; half of the best %s %s %s %s.",
                   format_time(sweep->fixed_seconds < 1e-12 ? 0 : sweep->fixed_seconds).text,
                   page_rate(page, sweep->best).text, page_rate_unit(page).text,
                   crosses_half ? "at" : "is reached below",
                   format_size(crosses_half ? (uint64_t)sweep->half_bytes : path->bytes).text);
}

void text_sweeps(const Page *page) {
    for (size_t i = 0; i < page->report->sweep_count; i++) {
        text_sweep(page, &page->report->sweeps[i]);
    }
}
