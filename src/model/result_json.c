#include "model/result_json.h"

#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static json_t *write_identity(const Result *result) {
    json_t *const object = json_pack("{s:s}", "test", result->kind->test);
    record_write(result->kind->fields, result, WRITE_IDENTITY, object);
    return object;
}

json_t *result_to_json(const Result *result) {
    const ResultKind *const kind = result->kind;
    if (kind == &unknown_kind) {
        return json_copy(result->saved);
    }
    json_t *const object = write_identity(result);
    record_write(&outcome_fields, result, WRITE_REPORT, object);
    if (result_is_ok(result)) {
        record_write(summary_fields(kind), &result->summary, WRITE_REPORT, object);
    }
    record_write(kind->fields, result, WRITE_DETAILS, object);
    if (result->saved != NULL) {
        json_t *const rest = json_copy(result->saved);
        const FieldTable *const shared[] = {&outcome_fields, summary_fields(kind)};
        FOR_EACH(table, shared, COUNT_OF(shared)) {
            FOR_EACH(field, (*table)->fields, (*table)->count) {
                json_object_del(rest, field->key);
            }
        }
        record_carry_unknown_keys(kind->fields, object, rest);
        json_decref(rest);
    }
    return object;
}

static const ResultKind *find_kind(json_t *object, const JsonPlace *place) {
    const char *const test = json_get_text(object, "test");
    for (const ResultKind *const *kind = result_kinds; *kind != NULL; kind++) {
        if (strcmp(test, (*kind)->test) == 0 &&
            ((*kind)->marker_key == NULL || json_object_get(object, (*kind)->marker_key) != NULL)) {
            return *kind;
        }
    }
    json_expect(place, json_is_object(object), "is not an object");
    json_expect(PLACE_OF_KEY(place, "test"), test[0] != '\0', "is missing");
    json_expect_name(PLACE_OF_KEY(place, "test"), test);
    return &unknown_kind;
}

static Result *read_as(const ResultKind *kind, json_t *object, const JsonPlace *place) {
    Result *const result = result_new(kind);
    result->saved = json_incref(object);
    if (kind == &unknown_kind && json_object_get(object, "status") == NULL) {
        /* 0.1.0 opens such a report, and a result without a status must not count as sound. */
        json_put_text(object, "status", cause_status(CAUSE_UNSUPPORTED));
        json_put_text(object, "cause", cause_names[CAUSE_UNSUPPORTED]);
    }
    record_read(&outcome_fields, result, object, place);
    place->source->met_unknown_name = false; /* the status stands in for an unknown cause */
    record_read(kind->fields, result, object, place);
    return result;
}

Result *result_from_json(json_t *object, const JsonPlace *place) {
    Result *result = read_as(find_kind(object, place), object, place);
    if (place->source->met_unknown_name) {
        result_free(result);
        place->source->error->cause = CAUSE_NONE; /* its other keys follow rules that are unknown too */
        result = read_as(&unknown_kind, object, place);
    }
    const json_t *const value = json_object_get(object, "value");
    if (result->kind == &unknown_kind) {
        result->summary.median =
            result_is_ok(result) && json_is_number(value) ? json_number_value(value) : NAN;
    } else if (result_is_ok(result)) {
        record_read(summary_fields(result->kind), &result->summary, object, place);
    }
    if (result->kind->validate != NULL) {
        result->kind->validate(result, place);
    }
    return result;
}

/* Without a table, the best guess at an identity is the texts that come before the outcome. */
static json_t *guess_identity(json_t *saved) {
    json_t *const identity = json_pack("{s:O}", "test", json_object_get(saved, "test"));
    for (void *entry = json_object_iter(saved); entry != NULL; entry = json_object_iter_next(saved, entry)) {
        const char *const key = json_object_iter_key(entry);
        json_t *const value = json_object_iter_value(entry);
        if (field_find(&outcome_fields, key) != NULL) {
            break;
        }
        json_object_set(identity, key, json_is_string(value) || json_is_integer(value) ? value : NULL);
    }
    return identity;
}

json_t *result_identity(const Result *result) {
    json_t *const identity =
        result->kind == &unknown_kind ? guess_identity(result->saved) : write_identity(result);
    if (result->kind->size_matters != NULL && !result->kind->size_matters(result)) {
        json_object_del(identity, "bytes");
    }
    return identity;
}

Title identity_title(const ResultKind *kind, json_t *identity) {
    const char *const first =
        json_object_get(identity, "name") != NULL && kind != &unknown_kind ? "name" : "test";
    Title title;
    TEXT_SET(title.text, "%s", json_get_text(identity, first));
    for (void *entry = json_object_iter(identity); entry != NULL;
         entry = json_object_iter_next(identity, entry)) {
        const char *const key = json_object_iter_key(entry);
        const json_t *const value = json_object_iter_value(entry);
        const Field *const field = field_find(kind->fields, key);
        if (strcmp(key, "test") == 0 || strcmp(key, first) == 0 ||
            (field != NULL && field_is(field, FIELD_IMPLIED))) {
            continue;
        }
        if (json_is_string(value)) {
            TEXT_APPEND(title.text, " %s%s", strcmp(key, "device") == 0 ? "on " : "",
                        json_string_value(value));
        } else if (json_is_integer(value) && strcmp(key, "bytes") == 0) {
            TEXT_APPEND(title.text, " at %s", format_size((uint64_t)json_integer_value(value)).text);
        } else if (json_is_integer(value)) {
            TEXT_APPEND(title.text, " %s=%" PRId64, key, (int64_t)json_integer_value(value));
        }
    }
    return title;
}

Title result_title(const Result *result) {
    json_t *const identity = result_identity(result);
    const Title title = identity_title(result->kind, identity);
    json_decref(identity);
    return title;
}
