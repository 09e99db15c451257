/* Records to JSON. NOLINTBEGIN(misc-no-recursion): tables nest, to a fixed depth. */
#include "model/field_json.h"

#include <math.h>

static json_t *write_real(const Field *field, double number, WriteMode mode) {
    if (!isfinite(number) || (field_is(field, FIELD_POSITIVE) && number <= 0)) {
        return NULL;
    }
    return mode == WRITE_MESSAGE          ? json_real(number)
           : field_is(field, FIELD_WHOLE) ? json_integer(llround(number))
                                          : json_rounded(number);
}

static json_t *write_fact(const Field *field, const void *fact, WriteMode mode) {
    const FactState state = *(const FactState *)fact;
    if (state != FACT_KNOWN) {
        return state == FACT_UNSUPPORTED ? json_null() : NULL;
    }
    return field->type == FIELD_FLAG_FACT    ? json_boolean(((const FlagFact *)fact)->value)
           : field->type == FIELD_COUNT_FACT ? json_integer((json_int_t)((const CountFact *)fact)->value)
                                             : write_real(field, ((const RealFact *)fact)->value, mode);
}

static json_t *write_record(const Field *field, const void *record, WriteMode mode, bool always) {
    json_t *const object = json_object();
    const bool is_whole =
        record_write(field->table, record, mode == WRITE_MESSAGE ? mode : WRITE_REPORT, object);
    if (always || ((is_whole || mode == WRITE_MESSAGE) && json_object_size(object) > 0)) {
        return object;
    }
    json_decref(object);
    return NULL;
}

/* NULL if the value is unknown. With `always`, zero and empty values count as known. */
static json_t *write_value(const Field *field, const void *value, WriteMode mode, bool always) {
    if (field->choices != NULL) {
        const uint64_t choice = field_get_number(field, value);
        return choice < field->choice_count ? json_string_nocheck(field->choices[choice]) : NULL;
    }
    switch (field->type) {
    case FIELD_FLAG:
        return *(const bool *)value || !field_is(field, FIELD_IF_TRUE) ? json_boolean(*(const bool *)value)
                                                                       : NULL;
    case FIELD_INDEX:
        return *(const int32_t *)value >= 0 ? json_integer(*(const int32_t *)value)
               : always                     ? json_null()
                                            : NULL;
    case FIELD_COUNT:
    case FIELD_INTEGER: {
        const json_int_t number = (json_int_t)field_get_number(field, value);
        return number != 0 || always ? json_integer(number) : NULL;
    }
    case FIELD_REAL:
        return write_real(field, *(const double *)value, mode);
    case FIELD_TEXT:
    case FIELD_CHARS: {
        const char *const text = field->type == FIELD_TEXT ? *(const char *const *)value : value;
        return text != NULL && (text[0] != '\0' || always) ? json_text(text) : NULL;
    }
    case FIELD_ENDPOINT:
        return ((const Endpoint *)value)->kind != ENDPOINT_NONE
                   ? json_string_nocheck(endpoint_name(*(const Endpoint *)value).text)
                   : NULL;
    case FIELD_JSON:
        return json_incref(*(json_t *const *)value);
    case FIELD_RECORD:
        return write_record(field, value, mode, always);
    case FIELD_COMPUTED:
        return NULL;
    default:
        return write_fact(field, value, mode);
    }
}

static json_t *write_list(const Field *field, const void *record, WriteMode mode) {
    const size_t count = FIELD_MEMBER(size_t, record, field->count_offset);
    const FactState state =
        field->state_offset != 0 ? FIELD_MEMBER(FactState, record, field->state_offset) : FACT_UNREAD;
    if (count == 0 && state != FACT_KNOWN && !field_is(field, FIELD_ALWAYS)) {
        return state == FACT_UNSUPPORTED ? json_null() : NULL;
    }
    json_t *const list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *const item =
            write_value(field, FIELD_MEMBER(char *, record, field->offset) + i * field->size, mode, true);
        json_array_append_new(list, item != NULL ? item : json_null());
    }
    return list;
}

static bool is_written(const Field *field, const void *record, WriteMode mode) {
    if (mode == WRITE_MESSAGE) {
        return !field_is(field, FIELD_DERIVED);
    }
    const bool is_in_part = mode == WRITE_REPORT || field->key == NULL ||
                            field_is(field, FIELD_IDENTITY) == (mode == WRITE_IDENTITY);
    return is_in_part && !field_is(field, FIELD_INTERNAL) &&
           (field->applies == NULL || field->applies(record));
}

bool record_write(const FieldTable *table, const void *record, WriteMode mode, json_t *object) {
    bool is_whole = true;
    FOR_EACH(field, table->fields, table->count) {
        const void *const member = (const char *)record + field->offset;
        if (!is_written(field, record, mode)) {
            continue;
        }
        if (field->key == NULL) {
            is_whole &= record_write(field->table, member, mode, object);
            continue;
        }
        json_t *const value = field->write != NULL ? field->write(record)
                              : field->count_offset != 0
                                  ? write_list(field, record, mode)
                                  : write_value(field, member, mode, field_is(field, FIELD_ALWAYS));
        is_whole &= value != NULL || !field_is(field, FIELD_REQUIRED);
        json_object_set_new_nocheck(object, field->key, value);
    }
    return is_whole;
}

json_t *record_to_json(const FieldTable *table, const void *record, WriteMode mode) {
    json_t *const object = json_object();
    record_write(table, record, mode, object);
    return object;
}

void record_carry_unknown_keys(const FieldTable *table, json_t *object, json_t *saved) {
    for (void *entry = json_object_iter(saved); entry != NULL; entry = json_object_iter_next(saved, entry)) {
        const char *const key = json_object_iter_key(entry);
        json_t *const old = json_object_iter_value(entry);
        json_t *const written = json_object_get(object, key);
        const Field *const field = field_find(table, key);
        if (field == NULL) {
            json_object_set(object, key, written != NULL ? written : old);
        } else if (field->type == FIELD_COMPUTED) {
            json_object_update_missing(written, old);
        } else if (field->type == FIELD_RECORD && !field_is(field, FIELD_DERIVED)) {
            record_carry_unknown_keys(field->table, written, old);
            for (size_t i = 0; i < json_array_size(written); i++) {
                record_carry_unknown_keys(field->table, json_array_get(written, i), json_array_get(old, i));
            }
        }
    }
}
/* NOLINTEND(misc-no-recursion) */
