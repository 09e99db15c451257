/* Every transfer: as a row of the list or, in a sweep, as a point of a curve. */
#include "render/text/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A spread above this is pointed out: the figure may well differ by more in the next run. */
#define NOISY_SPREAD 0.05
/* A fixed cost below this is only rounding in the fit. */
#define LEAST_FIXED_NS 1e-3
#define CURVE_COLUMNS 30

static void add_word(Label *words, bool condition, const char *word) {
    JOIN_INTO(words->text, ", ", condition ? word : "");
}

/* What sets a result apart from a plain copy of pinned memory, pushed by its source. */
static Label describe_variant(const Page *page, const Path *path) {
    const TransferMode *const mode = &path->mode;
    Label words = {{0}};
    add_word(&words, mode->metric == METRIC_QUEUE_TIME, "queueing");
    add_word(&words, mode->metric == METRIC_CHASE_TIME, "chase");
    add_word(&words, mode->operation != OPERATION_COPY, operation_names[mode->operation]);
    add_word(&words, mode->memory != MEMORY_PINNED && mode->api != API_CPU, memory_names[mode->memory]);
    add_word(&words,
             flow_kind(&path->flow) == PATH_PEER && same_endpoint(path->flow.initiator, path->flow.to) &&
                 mode->metric != METRIC_CHASE_TIME,
             "pulled");
    add_word(&words, path->flow.numa_node != NO_NODE && page->report->host.numa_node_count > 1,
             label("node %d", path->flow.numa_node).text);
    return words;
}

/* Such as "transfer 1>3", with the memory types of the source and the destination. */
static Label describe_queue(const TransferDetails *details) {
    Label types =
        label("%s", details->source_type != NO_MEMORY_TYPE ? label("%d", details->source_type).text : "");
    JOIN_INTO(types.text, ">",
              details->destination_type != NO_MEMORY_TYPE ? label("%d", details->destination_type).text : "");
    return label("%s%s%s", details->queue, types.text[0] != '\0' ? " " : "", types.text);
}

static Label describe_notes(const TransferResult *result) {
    const TransferDetails *const details = &result->details;
    Label words = {{0}};
    add_word(&words, details->queue[0] != '\0', describe_queue(details).text);
    add_word(&words, details->through[0] != '\0', details->through);
    add_word(&words, details->instructions[0] != '\0', details->instructions);
    add_word(&words, details->threads > 1, label("%u threads", details->threads).text);
    add_word(&words, result->cached, "cache");
    add_word(&words, summary_spread(&result->base.summary) > NOISY_SPREAD, "noisy");
    add_word(&words, !result->verified, "unverified");
    add_word(&words, transfer_is_misplaced(result), label("landed on node %d", details->landed_node).text);
    return words;
}

static Label describe_spread(const TransferResult *result) {
    const double percent = 100 * summary_spread(&result->base.summary);
    return !isfinite(percent) ? label("%s", "") : label("%.*f%%", percent < 9.95, percent);
}

/* What one copy takes at the median rate; empty where the figure is itself a time. */
static Label describe_time(const TransferResult *result) {
    const double rate = result->base.summary.median;
    return result->path.mode.metric == METRIC_RATE && rate > 0 ? time_label((double)result->path.bytes / rate)
                                                               : label("%s", "");
}

static void add_row(const Page *page, Table *table, const TransferResult *result, const char **last_reason) {
    const Path *const path = &result->path;
    const double value = result->base.summary.median;
    TABLE_ADD(table, flow_name(&path->flow).text, describe_variant(page, path).text,
              method_names[path->mode.method],
              flow_kind(&path->flow) == PATH_PEER ? route_names[path->flow.route] : "",
              format_size(path->bytes).text);
    if (!result_is_ok(result)) {
        table_add_status(table, result->base.cause);
        TABLE_ADD(table, "", "", "",
                  strcmp(result->base.reason, *last_reason) == 0 ? "likewise" : result->base.reason);
        *last_reason = result->base.reason;
        return;
    }
    table_add(table, COLOUR_BOLD, "%s",
              (path->mode.metric == METRIC_RATE ? page_rate(page, value) : time_label(value)).text);
    TABLE_ADD(table, describe_time(result).text, describe_spread(result).text,
              isnan(result->limit) ? "" : label("%.0f%%", 100 * value / result->limit).text,
              describe_notes(result).text);
}

static bool same_section(const TransferResult *a, const TransferResult *b) {
    return a->path.mode.api == b->path.mode.api && a->path.mode.traffic == b->path.mode.traffic &&
           (a->path.mode.metric == METRIC_RATE) == (b->path.mode.metric == METRIC_RATE);
}

static const char *section_title(const TransferMode *mode) {
    static const char *const titles[TRAFFIC_COUNT] = {
        "one path at a time", "both ways at once", "all GPUs at once",      "all GPUs both ways at once",
        "all to one",         "one to all",        "separate pairs at once"};
    if (mode->api == API_CPU) {
        return mode->traffic == TRAFFIC_ALL ? "all cores" : "one core";
    }
    return mode->metric == METRIC_RATE ? titles[mode->traffic] : "latency";
}

static int compare_addresses(const void *a, const void *b) {
    const uintptr_t left = *(const uintptr_t *)a;
    const uintptr_t right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

/* The points of all sweeps, as sorted addresses. */
typedef struct {
    uintptr_t *addresses;
    size_t count;
} SweepPoints;

static void text_section(const Page *page, const TransferResult *const *results, size_t count,
                         SweepPoints points) {
    const TransferMode *const mode = &results[0]->path.mode;
    Table table = {.alignment = "llllrrrrrl"};
    TABLE_ADD(&table, "path", "", "method", "route", "size",
              mode->metric == METRIC_RATE ? page_rate_unit(page).text : "time", "time",
              page->options.utf8 ? "±" : "+-", "limit", "");

    const char *last_reason = "";
    for (size_t i = 0; i < count; i++) {
        const TransferResult *const result = results[i];
        if (points.count > 0 && bsearch(&(uintptr_t){(uintptr_t)result}, points.addresses, points.count,
                                        sizeof(uintptr_t), compare_addresses) != NULL) {
            continue;
        }
        add_row(page, &table, result, &last_reason);
        if (!isnan(result->total) && (i + 1 == count || results[i + 1]->group != result->group)) {
            TABLE_ADD(&table, "  together", "", "", "", "");
            table_add(&table, COLOUR_BOLD, "%s", page_rate(page, result->total).text);
            TABLE_ADD(&table, "", "", "", "");
        }
    }
    table_print_under(page, label("%s, %s", api_titles[mode->api], section_title(mode)).text, &table);
}

static void text_legend(const Page *page) {
    const Report *const report = page->report;
    bool has_limit = false;
    bool has_queue[API_COUNT] = {false};
    bool has_cache = false;
    bool has_figure = false;
    FOR_EACH_RESULT(result, report, as_transfer) {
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
                       "Medians, each byte counted once; time is that of one copy among many; %s spans their "
                       "95%% interval.%s%s%s%s",
                       page->options.utf8 ? "±" : "+-",
                       has_limit ? " limit: the share of what the link or memory can carry." : "",
                       has_queue[API_VULKAN]
                           ? " Vulkan's rows end with the queue and the memory types, source>destination."
                           : "",
                       has_queue[API_D3D12] ? " D3D12's rows end with the queue." : "",
                       has_cache ? " cache: small enough that a cache may have served it." : "");
    }
}

void text_transfers(const Page *page) {
    const Report *const report = page->report;
    SweepPoints points = {0};
    FOR_EACH(sweep, report->sweeps, report->sweep_count) {
        FOR_EACH(point, sweep->points, sweep->count) {
            *APPEND(points.addresses, points.count) = (uintptr_t)*point;
        }
    }
    if (points.count > 0) {
        qsort(points.addresses, points.count, sizeof(uintptr_t), compare_addresses);
    }
    const TransferResult **const section = allocate(report->result_count, sizeof(const TransferResult *));
    size_t count = 0;
    FOR_EACH_RESULT(result, report, as_transfer) {
        if (count > 0 && !same_section(section[0], result)) {
            text_section(page, section, count, points);
            count = 0;
        }
        section[count++] = result;
    }
    if (count > 0) {
        text_section(page, section, count, points);
    }
    free(section);
    free(points.addresses);
    text_legend(page);
}

Label text_path_title(const Page *page, const Path *path) {
    Label variant = describe_variant(page, path);
    add_word(&variant, flow_kind(&path->flow) == PATH_PEER, route_names[path->flow.route]);
    add_word(&variant, path->mode.traffic != TRAFFIC_ALONE, traffic_names[path->mode.traffic]);
    add_word(&variant, true, method_names[path->mode.method]);
    return label("%s %s, %s", api_titles[path->mode.api], flow_name(&path->flow).text, variant.text);
}

static void text_sweep(const Page *page, const Sweep *sweep) {
    page_heading(page, "%s", text_path_title(page, &sweep->path).text);
    Table table = {.alignment = "rrrrrll"};
    TABLE_ADD(&table, "size", page_rate_unit(page).text, "time", page->options.utf8 ? "±" : "+-", "together",
              "", "");
    for (size_t i = 0; i < sweep->count; i++) {
        const TransferResult *const result = sweep->points[i];
        const Label notes = describe_notes(result);
        Bar bar = page_bar(page, result->base.summary.median / sweep->best,
                           CURVE_COLUMNS - (result->group != 0 ? 10 : 0));
        for (size_t end = strlen(bar.text); end > 0 && bar.text[end - 1] == ' ';) {
            bar.text[--end] = '\0';
        }
        TABLE_ADD(&table, format_size(result->path.bytes).text,
                  page_rate(page, result->base.summary.median).text, describe_time(result).text,
                  describe_spread(result).text,
                  isnan(result->total) ? "" : page_rate(page, result->total).text);
        table_add(&table, COLOUR_CYAN, "%s", bar.text);
        TABLE_ADD(&table, notes.text);
    }
    table_print(page, &table);
    const bool crosses_half = isfinite(sweep->half_bytes);
    page_paragraph(
        page, COLOUR_PLAIN, "  ", "Fixed cost %s a copy; half of the best %s %s %s %s.",
        time_label(sweep->fixed_ns < LEAST_FIXED_NS ? 0 : sweep->fixed_ns).text,
        page_rate(page, sweep->best).text, page_rate_unit(page).text,
        crosses_half ? "at" : "is reached below",
        format_size(crosses_half ? (uint64_t)sweep->half_bytes : sweep->points[0]->path.bytes).text);
}

void text_sweeps(const Page *page) {
    FOR_EACH(sweep, page->report->sweeps, page->report->sweep_count) {
        text_sweep(page, sweep);
    }
}
