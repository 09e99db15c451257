#include "compare/entry_kind.h"

#include "model/result_json.h"
#include "model/sum_result.h"

#include <stdlib.h>
#include <string.h>

static const EntryKind *look_up(const KindIndex *index, const char *key) {
    const json_t *const order = json_object_get(index->orders, key);
    return order != NULL ? index->kinds[json_integer_value(order)] : NULL;
}

/* Starts a kind from the result's identity. The endpoints are moved out of it, and so are unknown values. */
static EntryKind split_identity(const Result *result, Endpoint endpoints[ENTRY_ENDPOINTS]) {
    EntryKind kind = {.identity = result_identity(result),
                      .higher_is_better = result->kind->higher_is_better,
                      .is_unknown = result->kind == &unknown_kind};
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(kind.identity, next, key, value) {
        const Field *const field = json_is_string(value) ? field_find(result->kind->fields, key) : NULL;
        if (field != NULL && field->type == FIELD_ENDPOINT && kind.endpoint_count < ENTRY_ENDPOINTS) {
            endpoints[kind.endpoint_count] = endpoint_named(json_string_value(value), DEVICE_MAX);
            kind.endpoint_keys[kind.endpoint_count++] = field->key;
            json_object_del(kind.identity, key);
        } else if (json_is_null(value)) {
            json_object_del(kind.identity, key);
        }
    }
    return kind;
}

static const EntryKind *add_kind(KindIndex *index, const char *key, EntryKind kind, const Result *result) {
    kind.order = (uint32_t)index->count;
    kind.unit = text_copy(kind.is_unknown ? json_get_text(result->saved, "unit") : result->kind->unit);
    index->orders = index->orders != NULL ? index->orders : json_object();
    json_object_set_new_nocheck(index->orders, key, json_integer(kind.order));
    return *APPEND(index->kinds, index->count) = memcpy(allocate(1, sizeof kind), &kind, sizeof kind);
}

static bool is_pulled(const Flow *flow) {
    return flow_kind(flow) == PATH_PEER && same_endpoint(flow->initiator, flow->to);
}

/* Names only what is not the default. */
static Label describe_path(const Path *path) {
    const TransferMode *const mode = &path->mode;
    const char *const parts[] = {
        mode->metric != METRIC_RATE ? metric_names[mode->metric] : NULL,
        mode->operation != OPERATION_COPY ? operation_names[mode->operation] : NULL,
        mode->memory != MEMORY_PINNED && is_gpu(path->flow.initiator) ? memory_names[mode->memory] : NULL,
        path->flow.route == ROUTE_STAGED ? "staged" : NULL,
        is_pulled(&path->flow) ? "pulled" : NULL,
        mode->traffic != TRAFFIC_ALONE ? traffic_names[mode->traffic] : NULL};
    Label words = label("%s %s", api_titles[mode->api], method_names[mode->method]);
    FOR_EACH(part, parts, COUNT_OF(parts)) {
        if (*part != NULL) {
            TEXT_APPEND(words.text, ", %s", *part);
        }
    }
    if (path->flow.numa_node != NO_NODE) {
        TEXT_APPEND(words.text, ", node %d", path->flow.numa_node);
    }
    return words;
}

/* A fleet has millions of transfers, so their key is made without JSON. It also keeps apart the copies within
 * a GPU, pushed to a peer and pulled from one, since each scatters in its own way. */
static const EntryKind *find_transfer(KindIndex *index, const TransferResult *transfer,
                                      Endpoint endpoints[ENTRY_ENDPOINTS]) {
    const Flow *const flow = &transfer->path.flow;
    Label key = label("%u %u %d %d ", flow->route, flow_kind(flow), is_pulled(flow), flow->numa_node);
    char *end = key.text + strlen(key.text);
    FOR_EACH(field, transfer_mode_fields.fields, transfer_mode_fields.count) {
        *end++ = (char)('0' + field_get_number(field, (const char *)&transfer->path.mode + field->offset));
    }
    *end = '\0';
    endpoints[ENTRY_FROM] = flow->from;
    endpoints[ENTRY_TO] = flow->to;
    endpoints[ENTRY_INITIATOR] = flow->initiator;
    const EntryKind *const known = look_up(index, key.text);
    if (known != NULL) {
        return known;
    }
    EntryKind kind = split_identity(&transfer->base, endpoints);
    json_object_del(kind.identity, "bytes");
    kind.is_transfer = true;
    kind.title = text_copy(describe_path(&transfer->path).text);
    return add_kind(index, key.text, kind, &transfer->base);
}

static bool was_cached(const Result *result) {
    return (as_latency(result) != NULL && as_latency(result)->cached.value) ||
           (as_sum(result) != NULL && as_sum(result)->cached);
}

const EntryKind *kind_index_find(KindIndex *index, const Result *result,
                                 Endpoint endpoints[ENTRY_ENDPOINTS]) {
    if (as_transfer(result) != NULL) {
        return find_transfer(index, as_transfer(result), endpoints);
    }
    EntryKind kind = split_identity(result, endpoints);
    /* A figure that a cache served says nothing of what lies behind the cache, so it is another kind. */
    const char *const suffix = was_cached(result) ? ", cached" : "";
    char *const identity = json_dumps(kind.identity, JSON_COMPACT | JSON_SORT_KEYS);
    const char *key = text_format("%s %s%s", result->kind->test, identity, suffix);
    for (size_t i = 0; i < kind.endpoint_count; i++) {
        text_extend(&key, " %s=%u", kind.endpoint_keys[i], endpoints[i].kind);
    }
    const EntryKind *found = look_up(index, key);
    if (found == NULL) {
        kind.title = text_format("%s%s", identity_title(result->kind, kind.identity).text, suffix);
        found = add_kind(index, key, kind, result);
    } else {
        json_decref(kind.identity);
    }
    text_free(key);
    free(identity);
    return found;
}

void kind_index_report_unknown(const KindIndex *index, Report *report) {
    FOR_EACH(kind, index->kinds, index->count) {
        if ((*kind)->is_unknown) {
            report_add_finding(
                report, FINDING_UNMATCHED, NO_ENDPOINT, NO_ENDPOINT,
                "Only the status counts of the results that a later version added, such as %s.",
                (*kind)->title);
            return;
        }
    }
}

void kind_index_free(KindIndex *index) {
    FOR_EACH(kind, index->kinds, index->count) {
        json_decref((*kind)->identity);
        text_free((*kind)->title);
        text_free((*kind)->unit);
        free(*kind);
    }
    free(index->kinds);
    json_decref(index->orders);
}
