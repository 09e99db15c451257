#include "compare/entry.h"

#include "compare/tolerance.h"
#include "model/result_lookup.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Without peer access the default route is the staged one. Other tools do not always say which they took. */
static bool is_detour(const Report *report, const Path *path) {
    const Flow *const flow = &path->flow;
    return flow_kind(flow) == PATH_PEER && flow->route == ROUTE_STAGED && !report_is_imported(report) &&
           !device_reaches(report_device(report, flow->from), report_device(report, flow->to),
                           path->mode.api);
}

/* Transfers that do the same job on two machines can differ in route, NUMA node and size. */
static void identify_transfer(Entry *entry, const Report *report, const TransferResult *transfer,
                              KindIndex *index) {
    TransferResult general = *transfer;
    Flow *const flow = &general.path.flow;
    entry->is_detour = is_detour(report, &transfer->path);
    flow->route = entry->is_detour ? ROUTE_DIRECT : flow->route;
    /* A GPU's own node matches whatever number the firmware gives it. */
    if (report->host.numa_node_count <= 1 ||
        (is_gpu(flow->initiator) && flow->numa_node == report_device(report, flow->initiator)->numa_node)) {
        flow->numa_node = NO_NODE;
    }
    entry->kind = kind_index_find(index, &general.base, entry->endpoints);
    entry->bytes = transfer->path.bytes;
    entry->is_any_size = transfer->path.mode.metric == METRIC_RATE &&
                         (!result_is_ok(transfer) || transfer_is_large_enough(report, transfer));
}

static bool used_busy_gpu(const Report *report, const Result *result) {
    Endpoint endpoint;
    for (size_t i = 0; (endpoint = result_endpoint(result, i)).kind != ENDPOINT_NONE; i++) {
        if (is_gpu(endpoint) && gpu_is_busy(report_device(report, endpoint))) {
            return true;
        }
    }
    return false;
}

static Entry entry_of(const Report *report, const Result *result, KindIndex *index, bool any_busy) {
    Entry entry = {
        .cause = result->cause, .tolerance = (uint8_t)tolerance_class(report, result), .is_any_size = true};
    if (as_transfer(result) != NULL) {
        identify_transfer(&entry, report, as_transfer(result), index);
    } else {
        entry.kind = kind_index_find(index, result, entry.endpoints);
    }
    if (!result_is_ok(result)) {
        entry.reason = result->reason;
    } else if (any_busy && used_busy_gpu(report, result)) {
        entry.cause = CAUSE_BUSY;
        entry.reason = "the GPU was busy with other work";
    } else {
        const bool has_interval = !isnan(result->summary.low) && !isnan(result->summary.high);
        entry.value = entry.kind->is_unknown ? NAN : result->summary.median;
        entry.low = has_interval ? result->summary.low : NAN;
        entry.high = has_interval ? result->summary.high : NAN;
    }
    return entry;
}

int entry_compare_series(const void *a, const void *b) {
    const Entry *const left = a;
    const Entry *const right = b;
    ORDER_BY(left->kind->order, right->kind->order);
    for (size_t i = 0; i < ENTRY_ENDPOINTS; i++) {
        ORDER_BY(endpoint_compare(left->endpoints[i], right->endpoints[i]), 0);
    }
    return 0;
}

int entry_compare(const void *a, const void *b) {
    ORDER_BY(entry_compare_series(a, b), 0);
    ORDER_BY(((const Entry *)a)->bytes, ((const Entry *)b)->bytes);
    return 0;
}

/* Two results can share an identity, such as on two queues. A fault is kept, or else the better figure. */
static bool replaces(const Entry *entry, const Entry *kept) {
    if (entry->cause == CAUSE_NONE && kept->cause == CAUSE_NONE) {
        return shortfall(entry->kind, entry->value, kept->value) > 0;
    }
    return cause_is_fault(entry->cause) || (entry->cause == CAUSE_NONE && !cause_is_fault(kept->cause));
}

static void sort_and_merge(Entries *entries) {
    Entry *const items = entries->items;
    qsort(items, entries->count, sizeof *items, entry_compare);
    size_t kept = 0;
    FOR_EACH(entry, items, entries->count) {
        if (kept == 0 || entry_compare(&items[kept - 1], entry) != 0) {
            items[kept++] = *entry;
        } else if (replaces(entry, &items[kept - 1])) {
            items[kept - 1] = *entry;
        }
    }
    entries->count = kept;
    for (size_t i = 1; i < kept; i++) {
        if (entry_compare_series(&items[i - 1], &items[i]) == 0) {
            items[i - 1].is_any_size = items[i].is_any_size = false;
        }
    }
}

/* A derived row is the difference of rows that are compared, and is far noisier than they are. An aliased
 * copy's rate is no path's, and `check` measures it only now and then, so only its faults count. */
static bool is_compared(const Result *result) {
    const TransferResult *const transfer = as_transfer(result);
    return transfer != NULL ? transfer->path.mode.memory != MEMORY_ALIASED || cause_is_fault(result->cause)
                            : as_latency(result) == NULL || !as_latency(result)->derived;
}

Entries entries_of(const Report *report, KindIndex *index) {
    bool any_busy = false;
    FOR_EACH_DEVICE(device, report) {
        any_busy = any_busy || gpu_is_busy(device);
    }
    Entries entries = {allocate(report->result_count, sizeof *entries.items), 0};
    FOR_EACH(result, report->results, report->result_count) {
        if (is_compared(*result)) {
            entries.items[entries.count++] = entry_of(report, *result, index, any_busy);
        }
    }
    sort_and_merge(&entries);
    return entries;
}

bool entry_renumber(Entry *entry, const Endpoint *numbers) {
    bool has_all = true;
    FOR_EACH(endpoint, entry->endpoints, entry->kind->endpoint_count) {
        *endpoint = is_gpu(*endpoint) ? numbers[endpoint->index] : *endpoint;
        has_all = has_all && endpoint->kind != ENDPOINT_NONE;
    }
    return has_all;
}

double shortfall(const EntryKind *kind, double reference, double value) {
    const double worse_by = kind->higher_is_better ? reference - value : value - reference;
    return worse_by == 0 ? 0 : reference > 0 ? worse_by / reference : copysign(INFINITY, worse_by);
}

double entry_best(const Entry *entry) {
    return entry->kind->higher_is_better ? fmax(entry->high, entry->value) : fmin(entry->low, entry->value);
}

double entry_worst(const Entry *entry) {
    return entry->kind->higher_is_better ? fmin(entry->low, entry->value) : fmax(entry->high, entry->value);
}

static Title title_with(const Entry *entry, Label (*name)(Endpoint)) {
    const EntryKind *const kind = entry->kind;
    const Endpoint from = entry->endpoints[ENTRY_FROM];
    const Endpoint to = entry->endpoints[ENTRY_TO];
    const Endpoint initiator = entry->endpoints[ENTRY_INITIATOR];
    Title title = {{0}};
    if (kind->is_transfer && is_gpu(to) && same_endpoint(from, to)) {
        TEXT_SET(title.text, "within %s ", name(to).text);
    } else if (kind->is_transfer) {
        TEXT_SET(title.text, "%s -> %s ", name(from).text, name(to).text);
    }
    TEXT_APPEND(title.text, "%s", kind->title);
    if (kind->is_transfer && !same_endpoint(initiator, from) && !same_endpoint(initiator, to)) {
        TEXT_APPEND(title.text, " on %s", name(initiator).text);
    }
    for (size_t i = 0; i < kind->endpoint_count && !kind->is_transfer; i++) {
        const char *const key = kind->endpoint_keys[i];
        TEXT_APPEND(title.text, " %s %s", strcmp(key, "device") == 0 ? "on" : key,
                    name(entry->endpoints[i]).text);
    }
    if (!entry->is_any_size) {
        TEXT_APPEND(title.text, " at %s", format_size(entry->bytes).text);
    }
    return title;
}

Title entry_title(const Entry *entry) {
    return title_with(entry, endpoint_name);
}

static Label name_without_number(Endpoint endpoint) {
    return is_gpu(endpoint) ? label("GPU") : endpoint_name(endpoint);
}

Title entry_kind_title(const Entry *entry) {
    return title_with(entry, name_without_number);
}

ComparedPath *comparison_add_path(Comparison *comparison, const Entry *entry) {
    const EntryKind *const kind = entry->kind;
    ComparedPath *const row = APPEND_RECORD(comparison->paths, comparison->path_count, compared_path_fields);
    row->path = text_copy(entry_title(entry).text);
    row->unit = text_copy(kind->unit);
    row->identity = json_copy(kind->identity);
    for (size_t i = 0; i < kind->endpoint_count; i++) {
        json_put_text(row->identity, kind->endpoint_keys[i], endpoint_name(entry->endpoints[i]).text);
    }
    if (!entry->is_any_size) {
        json_put_integer(row->identity, "bytes", (int64_t)entry->bytes);
    }
    return row;
}
