/* JSON, which may be damaged, to records. NOLINTBEGIN(misc-no-recursion): tables nest, to a fixed depth. */
#include "model/field_json.h"

#include <math.h>
#include <string.h>

/* Far more than any list in a report, and few enough to read at once. */
#define LIST_LENGTH_MAX 1000000

/* Such as "results[3].to". */
static Label place_name(const JsonPlace *place) {
    if (place->parent == NULL) {
        return (Label){{0}};
    }
    const Label above = place_name(place->parent);
    return place->key != NULL ? label("%s%s%s", above.text, above.text[0] != '\0' ? "." : "", place->key)
                              : label("%s[%zu]", above.text, place->index);
}

bool json_expect(const JsonPlace *place, bool is_right, const char *problem) {
    if (!is_right && place->source->error->cause == CAUSE_NONE) {
        error_set(place->source->error, CAUSE_INVALID, "the %s is damaged: %s %s",
                  place->source->is_message ? "message" : "report", place_name(place).text, problem);
    }
    return is_right;
}

size_t json_list_length(const json_t *value, size_t most, const JsonPlace *place) {
    const size_t length = json_array_size(value);
    json_expect(place, json_is_array(value), "is not a list");
    return length <= most || json_expect(place, false, label("has more than %zu entries", most).text) ? length
                                                                                                      : 0;
}

bool json_expect_name(const JsonPlace *place, const char *text) {
    return json_expect(
        place, text[0] != '\0' && text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_")] == '\0',
        "is not a name in lower case");
}

static void read_text(const Field *field, void *value, const char *text, const JsonPlace *place) {
    if (field->choices != NULL) {
        uint32_t choice = 0;
        while (choice < field->choice_count && strcmp(text, field->choices[choice]) != 0) {
            choice++;
        }
        if (choice < field->choice_count) {
            field_set_number(field, value, choice);
        } else {
            place->source->met_unknown_name |=
                json_expect_name(place, text) && place->source->error->cause == CAUSE_NONE;
        }
    } else if (field->type == FIELD_ENDPOINT) {
        const Endpoint endpoint = endpoint_named(text, place->source->device_count);
        if (json_expect(place, endpoint.kind != ENDPOINT_NONE, "names no device that is listed")) {
            *(Endpoint *)value = endpoint;
        }
    } else if (field->type == FIELD_CHARS) {
        if (json_expect(place, strlen(text) < field->size, "is too long")) {
            memcpy(value, text, strlen(text) + 1);
        }
    } else if (!field_is(field, FIELD_NAME) || json_expect_name(place, text)) {
        text_free(*(const char **)value);
        *(const char **)value = text_copy(text);
    }
}

static double read_real(const Field *field, const json_t *json, const JsonPlace *place) {
    const double number = json_number_value(json);
    const bool is_in_range = place->source->is_message || field_is(field, FIELD_UNBOUNDED) ||
                             figure_is_plausible(number) || (number == 0 && !field_is(field, FIELD_POSITIVE));
    return json_expect(place, json_is_number(json) && is_in_range, "is not a plausible number above zero")
               ? number
               : NAN;
}

/* Some tools write every number back with a point, so a whole real counts. */
static bool read_integer(const Field *field, const json_t *json, const JsonPlace *place, int64_t *integer) {
    const double real = json_real_value(json);
    const bool is_whole =
        json_is_integer(json) || (json_is_real(json) && real == floor(real) && fabs(real) < 0x1p63);
    *integer = json_is_real(json) && is_whole ? (int64_t)real : json_integer_value(json);
    const bool has_own_bound = field->most != 0 && field->count_offset == 0 && !place->source->is_message;
    const uint64_t most = has_own_bound                     ? field->most
                          : field->type == FIELD_INDEX      ? INT32_MAX
                          : field->size == sizeof(uint32_t) ? UINT32_MAX
                                                            : INT64_MAX;
    return json_expect(place, is_whole && (field->type == FIELD_INTEGER || (uint64_t)*integer <= most),
                       "is not a whole number within its range");
}

static void read_value(const Field *field, void *value, json_t *json, const JsonPlace *place) {
    const bool known = !json_is_null(json);
    int64_t integer = 0;
    if (field->type == FIELD_FLAG_FACT) {
        *(FlagFact *)value = flag_fact(
            known && json_expect(place, json_is_boolean(json), "is not true or false"), json_is_true(json));
    } else if (field->type == FIELD_COUNT_FACT) {
        const bool is_count = known && read_integer(field, json, place, &integer);
        *(CountFact *)value = count_fact(is_count, (uint64_t)integer);
    } else if (field->type == FIELD_REAL_FACT) {
        *(RealFact *)value = real_fact(known, known ? read_real(field, json, place) : 0);
    } else if (!known) {
        json_expect(place, place->key != NULL || field->type == FIELD_REAL || field->type == FIELD_INDEX,
                    "is null");
    } else if (field->choices != NULL || field->type == FIELD_TEXT || field->type == FIELD_CHARS ||
               field->type == FIELD_ENDPOINT) {
        if (json_expect(place, json_is_string(json), "is not text")) {
            read_text(field, value, json_string_value(json), place);
        }
    } else if (field->type == FIELD_FLAG) {
        *(bool *)value =
            json_expect(place, json_is_boolean(json), "is not true or false") && json_is_true(json);
    } else if (field->type == FIELD_REAL) {
        *(double *)value = read_real(field, json, place);
    } else if (field->type == FIELD_JSON) {
        json_decref(*(json_t **)value);
        *(json_t **)value = json_incref(json);
    } else if (field->type == FIELD_RECORD) {
        record_read(field->table, value, json, place);
    } else if (read_integer(field, json, place, &integer)) {
        field_set_number(field, value, (uint64_t)integer);
    }
}

static void read_list(const Field *field, void *record, const json_t *json, const JsonPlace *place) {
    const bool known = !json_is_null(json);
    const size_t length =
        known ? json_list_length(json, field->most != 0 ? field->most : LIST_LENGTH_MAX, place) : 0;
    field_clear(field, record);
    if (field->state_offset != 0) {
        FIELD_MEMBER(FactState, record, field->state_offset) = known ? FACT_KNOWN : FACT_UNSUPPORTED;
    }
    char **const items = &FIELD_MEMBER(char *, record, field->offset);
    for (size_t i = 0; i < length && place->source->error->cause == CAUSE_NONE; i++) {
        *items = grow(*items, i, field->size);
        FIELD_MEMBER(size_t, record, field->count_offset)++;
        field_init_value(field, *items + i * field->size);
        read_value(field, *items + i * field->size, json_array_get(json, i), PLACE_OF_ITEM(place, i));
    }
}

void record_read(const FieldTable *table, void *record, json_t *object, const JsonPlace *place) {
    const bool is_message = place->source->is_message;
    if (!json_expect(place, json_is_object(object), "is not an object")) {
        return;
    }
    FOR_EACH(field, table->fields, table->count) {
        if (field_is(field, is_message ? FIELD_DERIVED : FIELD_DERIVED | FIELD_INTERNAL)) {
            continue;
        }
        if (field->key == NULL) {
            record_read(field->table, (char *)record + field->offset, object, place);
            continue;
        }
        json_t *const json = json_object_get(object, field->key);
        const JsonPlace *const here = PLACE_OF_KEY(place, field->key);
        const bool is_missing = json == NULL || json_is_null(json);
        if (is_missing && !is_message && field_is(field, FIELD_REQUIRED)) {
            json_expect(here, field->applies != NULL && !field->applies(record), "is missing");
        } else if (field->read != NULL && !is_missing) {
            field->read(record, json, here);
        } else if (json != NULL && field->count_offset != 0) {
            read_list(field, record, json, here);
        } else if (json != NULL && field->type != FIELD_COMPUTED) {
            read_value(field, (char *)record + field->offset, json, here);
        }
    }
}

bool record_read_message(const FieldTable *table, void *record, json_t *object, Error *error) {
    error->cause = CAUSE_NONE;
    JsonSource source = {.error = error, .device_count = DEVICE_MAX, .is_message = true};
    record_read(table, record, object, &(JsonPlace){.source = &source});
    return error->cause == CAUSE_NONE;
}

void record_merge(const FieldTable *table, void *to, const void *from) {
    json_t *const known = record_to_json(table, from, WRITE_MESSAGE);
    Error error;
    record_read_message(table, to, known, &error);
    json_decref(known);
}
/* NOLINTEND(misc-no-recursion) */
