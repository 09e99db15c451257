#include "compare/entry.h"

#include "health/judge.h"
#include "render/render.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void catalogue_free(Catalogue *catalogue) {
    for (size_t i = 0; i < catalogue->count; i++) {
        json_decref(catalogue->kinds[i].keys);
        free(catalogue->kinds[i].words);
    }
    free(catalogue->kinds);
    json_decref(catalogue->indexes);
}

static bool find_kind(const Catalogue *catalogue, const char *key, uint32_t *index) {
    const json_t *const found = json_object_get(catalogue->indexes, key);
    *index = found != NULL ? (uint32_t)json_integer_value(found) : (uint32_t)catalogue->count;
    return found != NULL;
}

static void add_kind(Catalogue *catalogue, const char *key, Kind kind) {
    catalogue->indexes = catalogue->indexes != NULL ? catalogue->indexes : json_object();
    json_object_set_new_nocheck(catalogue->indexes, key, json_integer((json_int_t)catalogue->count));
    *APPEND(catalogue->kinds, catalogue->count) = kind;
}

/* Takes `result` over. */
static json_t *identity_keys(json_t *result, bool keeps_size) {
    static const char *const names[] = {"test",      "name",    "api",   "method",    "memory",
                                        "operation", "traffic", "route", "numa_node", "bytes"};
    json_t *const keys = json_object();
    const size_t own = COUNT_OF(names) - !keeps_size;
    for (size_t i = 0; i < own + reading_identity_key_count; i++) {
        const char *const name = i < own ? names[i] : reading_identity_keys[i - own];
        json_t *const value = json_object_get(result, name);
        if (json_is_string(value) || json_is_integer(value)) {
            json_object_set(keys, name, value);
        }
    }
    json_decref(result);
    return keys;
}

static bool is_pulled(const Flow *flow) {
    return flow_kind(flow) == PATH_PEER && flow->initiator == flow->to;
}

static Label describe_path(const Path *path) {
    const TransferMode *const mode = &path->mode;
    const char *const parts[] = {
        mode->figure != METRIC_RATE ? metric_names[mode->figure] : NULL,
        mode->operation != OPERATION_COPY ? operation_names[mode->operation] : NULL,
        mode->memory != MEMORY_PINNED && mode->api != API_CPU ? memory_names[mode->memory] : NULL,
        path->flow.route == ROUTE_STAGED ? "staged" : NULL,
        is_pulled(&path->flow) ? "pulled" : NULL,
        mode->traffic != TRAFFIC_ALONE ? traffic_names[mode->traffic] : NULL};
    Label words = label("%s %s", api_titles[mode->api], method_names[mode->method]);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i] != NULL) {
            TEXT_APPEND(words.text, ", %s", parts[i]);
        }
    }
    if (path->flow.numa_node != NO_NODE) {
        TEXT_APPEND(words.text, ", node %d", path->flow.numa_node);
    }
    return words;
}

static uint32_t kind_of_path(Catalogue *catalogue, const Path *path) {
    const TransferMode *const mode = &path->mode;
    const Label key = label("%u %u %u %u %u %u %u %u %d %d", mode->api, mode->figure, mode->method,
                            mode->memory, mode->operation, mode->traffic, path->flow.route,
                            flow_kind(&path->flow), is_pulled(&path->flow), path->flow.numa_node);
    uint32_t index = 0;
    if (!find_kind(catalogue, key.text, &index)) {
        add_kind(catalogue, key.text,
                 (Kind){identity_keys(result_to_json(&(Result){.path = *path}), false),
                        text_copy(describe_path(path).text), true, mode->figure != METRIC_RATE});
    }
    return index;
}

static Entry entry_with(Summary summary, Cause cause, const char *reason) {
    const bool has_interval = !isnan(summary.low) && !isnan(summary.high);
    return (Entry){.value = summary.median,
                   .low = has_interval ? summary.low : summary.median,
                   .high = has_interval ? summary.high : summary.median,
                   .has_interval = has_interval,
                   .cause = cause,
                   .reason = reason};
}

/* Without peer access the default route is the staged one. Other tools do not always say which they have. */
static bool is_detour(const Report *report, const Path *path) {
    const Flow *const flow = &path->flow;
    return flow_kind(flow) == PATH_PEER && flow->route == ROUTE_STAGED && report->origin[0] == '\0' &&
           !device_reaches(&report->devices[flow->from], &report->devices[flow->to], path->mode.api);
}

static Entry entry_of_result(const Report *report, const Result *result, Catalogue *catalogue) {
    Path path = result->path;
    Entry entry = entry_with(result->summary, result->cause, result->reason);
    entry.is_detour = is_detour(report, &path);
    path.flow.route = entry.is_detour ? ROUTE_DIRECT : path.flow.route;
    /* The node beside a GPU is one place, whatever number the firmware gives it. */
    if (report_node_count(report) <= 1 ||
        (path.flow.initiator != HOST &&
         path.flow.numa_node == report->devices[path.flow.initiator].numa_node)) {
        path.flow.numa_node = NO_NODE;
    }
    entry.kind = kind_of_path(catalogue, &path);
    entry.ends[END_FROM] = path.flow.from;
    entry.ends[END_TO] = path.flow.to;
    entry.ends[END_INITIATOR] = path.flow.initiator;
    entry.bytes = path.bytes;
    entry.drift = drift_of_result(report, result);
    entry.is_any_size =
        path.mode.figure == METRIC_RATE && (!result_is_ok(result) || result_is_ample(report, result));
    return entry;
}

static Entry entry_of_reading(const Reading *reading, Catalogue *catalogue) {
    Reading anywhere = *reading;
    anywhere.device = HOST;
    ReadingTitle words = reading_title(&anywhere);
    /* What a cache served says nothing of what lies behind it. */
    TEXT_APPEND(words.text, "%s", json_is_true(json_object_get(reading->facts, "cached")) ? ", cached" : "");
    char key[sizeof words.text + sizeof(Label)];
    TEXT_SET(key, "%s %d %s", test_names[reading->test], reading->device == HOST, words.text);
    Entry entry = entry_with(reading->summary, reading->cause, reading->reason);
    if (!find_kind(catalogue, key, &entry.kind)) {
        add_kind(catalogue, key,
                 (Kind){identity_keys(reading_to_json(reading), reading_is_on_curve(reading)),
                        text_copy(words.text), false, reading->test == TEST_LATENCY});
    }
    entry.ends[END_FROM] = entry.ends[END_TO] = HOST;
    entry.ends[END_INITIATOR] = reading->device;
    entry.drift = drift_of_reading(reading);
    entry.is_any_size = true;
    return entry;
}

int entry_compare_series(const Entry *a, const Entry *b) {
    if (a->kind != b->kind) {
        return a->kind < b->kind ? -1 : 1;
    }
    for (size_t i = 0; i < END_COUNT; i++) {
        if (a->ends[i] != b->ends[i]) {
            return a->ends[i] < b->ends[i] ? -1 : 1;
        }
    }
    return 0;
}

int entry_compare(const void *a, const void *b) {
    const Entry *const left = a;
    const Entry *const right = b;
    const int order = entry_compare_series(left, right);
    return order != 0 ? order : (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

/* Of two with one identity, such as on two queues: a fault, or else the better figure. */
static bool prevails(const Kind *kind, const Entry *a, const Entry *b) {
    if (a->cause == CAUSE_NONE && b->cause == CAUSE_NONE) {
        return shortfall(kind, a->value, b->value) > 0;
    }
    return cause_is_fault(a->cause) || (a->cause == CAUSE_NONE && !cause_is_fault(b->cause));
}

static void put_in_order(Entries *entries, const Catalogue *catalogue) {
    qsort(entries->items, entries->count, sizeof *entries->items, entry_compare);
    size_t kept = 0;
    for (const Entry *entry = entries->items; entry < entries->items + entries->count; entry++) {
        if (kept == 0 || entry_compare(&entries->items[kept - 1], entry) != 0) {
            entries->items[kept++] = *entry;
        } else if (prevails(&catalogue->kinds[entry->kind], entry, &entries->items[kept - 1])) {
            entries->items[kept - 1] = *entry;
        }
    }
    entries->count = kept;
    for (size_t i = 1; i < kept; i++) {
        if (entry_compare_series(&entries->items[i - 1], &entries->items[i]) == 0) {
            entries->items[i - 1].is_any_size = entries->items[i].is_any_size = false;
        }
    }
}

static void add_entry(Entries *entries, const Report *report, Entry entry) {
    for (size_t i = 0; i < END_COUNT; i++) {
        if (entry.cause == CAUSE_NONE && entry.ends[i] != HOST &&
            gpu_is_busy(&report->devices[entry.ends[i]])) {
            entry.cause = CAUSE_BUSY;
            entry.reason = "the GPU was busy with other work";
        }
    }
    entries->items[entries->count++] = entry;
}

Entries entries_of(const Report *report, Catalogue *catalogue) {
    Entries entries = {allocate(report->result_count + report->reading_count, sizeof *entries.items), 0};
    for (size_t i = 0; i < report->result_count; i++) {
        add_entry(&entries, report, entry_of_result(report, &report->results[i], catalogue));
    }
    for (size_t i = 0; i < report->reading_count; i++) {
        /* The rows that it comes from are compared, and their difference is far noisier than they are. */
        if (!report->readings[i].derived) {
            add_entry(&entries, report, entry_of_reading(&report->readings[i], catalogue));
        }
    }
    put_in_order(&entries, catalogue);
    return entries;
}

double shortfall(const Kind *kind, double reference, double value) {
    const double worse_by = kind->is_latency ? value - reference : reference - value;
    return worse_by == 0 ? 0 : reference > 0 ? worse_by / reference : copysign(INFINITY, worse_by);
}

double entry_best(const Kind *kind, const Entry *entry) {
    return kind->is_latency ? fmin(entry->low, entry->value) : fmax(entry->high, entry->value);
}

double entry_worst(const Kind *kind, const Entry *entry) {
    return kind->is_latency ? fmax(entry->high, entry->value) : fmin(entry->low, entry->value);
}

static Label any_end_name(End end) {
    return label("%s", end == HOST ? "host" : "GPU");
}

static ReadingTitle title_with(const Kind *kind, const Entry *entry, Label (*name)(End)) {
    const End *const ends = entry->ends;
    ReadingTitle title = {{0}};
    if (kind->is_path && ends[END_FROM] == ends[END_TO] && ends[END_TO] != HOST) {
        TEXT_SET(title.text, "within %s ", name(ends[END_TO]).text);
    } else if (kind->is_path) {
        TEXT_SET(title.text, "%s -> %s ", name(ends[END_FROM]).text, name(ends[END_TO]).text);
    }
    TEXT_APPEND(title.text, "%s", kind->words);
    if (ends[END_INITIATOR] != ends[END_FROM] && ends[END_INITIATOR] != ends[END_TO]) {
        TEXT_APPEND(title.text, " on %s", name(ends[END_INITIATOR]).text);
    }
    if (!entry->is_any_size) {
        TEXT_APPEND(title.text, " at %s", format_size(entry->bytes).text);
    }
    return title;
}

ReadingTitle entry_title(const Kind *kind, const Entry *entry) {
    return title_with(kind, entry, end_name);
}

ReadingTitle entry_kind_title(const Kind *kind, const Entry *entry) {
    return title_with(kind, entry, any_end_name);
}

json_t *entry_to_json(const Kind *kind, const Entry *entry) {
    static const char *const end_keys[END_COUNT] = {"from", "to", "initiator"};
    json_t *const row = json_object();
    json_put_text(row, "path", entry_title(kind, entry).text);
    json_object_update(row, kind->keys);
    for (size_t i = 0; i < END_COUNT && kind->is_path; i++) {
        json_put_text(row, end_keys[i], end_name(entry->ends[i]).text);
    }
    if (!kind->is_path && entry->ends[END_INITIATOR] != HOST) {
        json_put_text(row, "device", end_name(entry->ends[END_INITIATOR]).text);
    }
    if (!entry->is_any_size) {
        json_put_integer(row, "bytes", (int64_t)entry->bytes);
    }
    json_put_text(row, "unit", kind->is_latency ? "ns" : "GB/s");
    return row;
}

Label figure_words(const Kind *kind, double value) {
    return kind->is_latency ? format_time(value / GIGA) : label("%.*g GB/s", value < 999.5 ? 3 : 4, value);
}
