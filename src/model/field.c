/* Initialising and freeing records. NOLINTBEGIN(misc-no-recursion): tables nest, to a fixed depth. */
#include "model/field.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

uint64_t field_get_number(const Field *field, const void *value) {
    return field->type == FIELD_FLAG         ? *(const bool *)value
           : field->size == sizeof(uint32_t) ? *(const uint32_t *)value
                                             : *(const uint64_t *)value;
}

void field_set_number(const Field *field, void *value, uint64_t number) {
    if (field->type == FIELD_FLAG) {
        *(bool *)value = number != 0;
    } else if (field->size == sizeof(uint32_t)) {
        *(uint32_t *)value = (uint32_t)number;
    } else {
        *(uint64_t *)value = number;
    }
}

void field_init_value(const Field *field, void *value) {
    if (field->type == FIELD_RECORD) {
        record_init(field->table, value);
    } else if (field->type == FIELD_REAL) {
        *(double *)value = NAN;
    } else if (field->type == FIELD_TEXT) {
        *(const char **)value = no_text;
    } else if (field->type == FIELD_INDEX) {
        *(int32_t *)value = -1;
    } else if (field_is(field, FIELD_OPTIONAL)) {
        field_set_number(field, value, field->choice_count);
    } else {
        memset(value, 0, field->size);
    }
}

void *record_init(const FieldTable *table, void *record) {
    memset(record, 0, table->size);
    FOR_EACH(field, table->fields, table->count) {
        if (field->count_offset == 0) {
            field_init_value(field, (char *)record + field->offset);
        }
    }
    return record;
}

static void free_value(const Field *field, void *value) {
    if (field->type == FIELD_RECORD) {
        record_free(field->table, value);
    } else if (field->type == FIELD_TEXT) {
        text_free(*(const char **)value);
    } else if (field->type == FIELD_JSON) {
        json_decref(*(json_t **)value);
    }
}

static void free_member(const Field *field, void *record) {
    if (field->count_offset == 0) {
        free_value(field, (char *)record + field->offset);
        return;
    }
    char *const items = FIELD_MEMBER(char *, record, field->offset);
    for (size_t i = 0; i < FIELD_MEMBER(size_t, record, field->count_offset); i++) {
        free_value(field, items + i * field->size);
    }
    free(items);
    FIELD_MEMBER(char *, record, field->offset) = NULL;
    FIELD_MEMBER(size_t, record, field->count_offset) = 0;
}

void field_clear(const Field *field, void *record) {
    free_member(field, record);
    if (field->count_offset == 0) {
        field_init_value(field, (char *)record + field->offset);
    }
}

void record_free(const FieldTable *table, void *record) {
    FOR_EACH(field, table->fields, table->count) {
        free_member(field, record);
    }
}

void *record_new(const FieldTable *table) {
    return table != NULL ? record_init(table, allocate(1, table->size)) : NULL;
}

void record_delete(const FieldTable *table, void *record) {
    records_free(table, record, record != NULL);
}

void *records_free(const FieldTable *table, void *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        record_free(table, (char *)items + i * table->size);
    }
    free(items);
    return NULL;
}

const Field *field_find(const FieldTable *table, const char *key) {
    FOR_EACH(field, table->fields, table->count) {
        const Field *const found = field->key == NULL             ? field_find(field->table, key)
                                   : strcmp(field->key, key) == 0 ? field
                                                                  : NULL;
        if (found != NULL) {
            return found;
        }
    }
    return NULL;
}
/* NOLINTEND(misc-no-recursion) */
