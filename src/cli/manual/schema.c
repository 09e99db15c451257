/* The report's JSON Schema, from the field tables. NOLINTBEGIN(misc-no-recursion): tables nest, to a fixed
 * depth. */
#include "cli/manual/manual.h"
#include "model/report_json.h"

#define NAME_PATTERN "^[a-z0-9_-]+$"

static json_t *reference(json_t *definitions, const FieldTable *table);

static json_t *choices_schema(const Field *field) {
    json_t *const schema = json_object();
    FOR_EACH(choice, field->choices, field->choice_count) {
        json_array_append_new(json_array_at(schema, "enum"), json_string(*choice));
    }
    return schema;
}

/* `may_be_null` is for the types whose unknown value can be written as null. */
static json_t *plain_schema(const char *type, bool may_be_null, const char *bound) {
    json_t *const schema =
        may_be_null ? json_pack("{s:[s,s]}", "type", type, "null") : json_pack("{s:s}", "type", type);
    if (bound != NULL) {
        json_put_integer(schema, bound, 0);
    }
    return schema;
}

static json_t *value_schema(json_t *definitions, const Field *field) {
    const char *const bound = field_is(field, FIELD_POSITIVE)    ? "exclusiveMinimum"
                              : field_is(field, FIELD_UNBOUNDED) ? NULL
                                                                 : "minimum";
    const bool in_list = field->count_offset != 0;
    if (field->schema != NULL || field->choices != NULL) {
        return field->schema != NULL ? json_loads(field->schema, 0, NULL) : choices_schema(field);
    }
    switch (field->type) {
    case FIELD_FLAG:
    case FIELD_FLAG_FACT:
        return plain_schema("boolean", field->type == FIELD_FLAG_FACT, NULL);
    case FIELD_INDEX:
        return plain_schema("integer", in_list || field_is(field, FIELD_ALWAYS), bound);
    case FIELD_COUNT:
    case FIELD_COUNT_FACT:
        return plain_schema("integer", field->type == FIELD_COUNT_FACT, bound);
    case FIELD_INTEGER:
        return plain_schema("integer", false, NULL);
    case FIELD_REAL:
    case FIELD_REAL_FACT:
        return plain_schema(field_is(field, FIELD_WHOLE) ? "integer" : "number",
                            in_list || field->type == FIELD_REAL_FACT, bound);
    case FIELD_TEXT:
    case FIELD_CHARS:
        return json_pack("{s:s, s:s*}", "type", "string", "pattern",
                         field_is(field, FIELD_NAME) ? NAME_PATTERN : NULL);
    case FIELD_ENDPOINT:
        return json_pack("{s:s}", "$ref", "#/$defs/endpoint");
    case FIELD_RECORD:
        return reference(definitions, field->table);
    default:
        return json_object();
    }
}

static json_t *if_ok(void) {
    return json_pack("{s:{s:{s:s}}}", "properties", "status", "const", "ok");
}

static json_t *add_fields(json_t *definitions, json_t *schema, const FieldTable *table) {
    json_put_text(schema, "type", "object");
    FOR_EACH(field, table->fields, table->count) {
        if (field->key == NULL) {
            add_fields(definitions, schema, field->table);
        } else if (!field_is(field, FIELD_INTERNAL)) {
            json_t *value = value_schema(definitions, field);
            if (field->count_offset != 0) {
                json_t *const list = plain_schema("array", field->state_offset != 0, NULL);
                json_object_set_new(list, "items", value);
                value = list;
            }
            json_object_set_new(json_object_at(schema, "properties"), field->key, value);
        }
        if (field_is(field, FIELD_REQUIRED | FIELD_ALWAYS) && field->applies == NULL) {
            json_array_append_new(json_array_at(schema, "required"), json_string(field->key));
        } else if (field_is(field, FIELD_REQUIRED | FIELD_ALWAYS) && field->applies == result_is_ok) {
            json_object_set_new(schema, "if", if_ok());
            json_array_append_new(json_array_at(json_object_at(schema, "then"), "required"),
                                  json_string(field->key));
        }
    }
    return schema;
}

static json_t *reference(json_t *definitions, const FieldTable *table) {
    if (json_object_get(definitions, table->name) == NULL) {
        add_fields(definitions, json_object_at(definitions, table->name), table);
    }
    return json_pack("{s:s+}", "$ref", "#/$defs/", table->name);
}

/* The first kind whose test and marker key match describes a result. A test that none matches is a later
 * release's. */
static json_t *kinds_schema(json_t *definitions, const ResultKind *const *kinds) {
    const ResultKind *const kind = *kinds;
    if (kind == NULL) {
        return NULL;
    }
    json_t *const figures =
        add_fields(definitions, reference(definitions, kind->fields), summary_fields(kind));
    json_object_del(figures, "required"); /* only a result that is ok has a value */
    json_object_set_new(json_object_at(figures, "properties"), "unit",
                        json_pack("{s:s}", "const", kind->unit));
    if (kind == &transfer_kind) { /* a sum of no elements has a rate of 0 */
        json_object_set_new(json_object_at(figures, "properties"), "value",
                            plain_schema("number", false, "exclusiveMinimum"));
    }
    return json_pack("{s:{s:{s:{s:s}}, s:[s, s*]}, s:o, s:o*}", "if", "properties", "test", "const",
                     kind->test, "required", "test", kind->marker_key, "then", figures, "else",
                     kinds_schema(definitions, kinds + 1));
}

static json_t *result_schema(json_t *definitions) {
    json_t *const schema = json_pack("{s:[s], s:{s:{s:s, s:s}}}", "required", "test", "properties", "test",
                                     "type", "string", "pattern", NAME_PATTERN);
    json_t *const outcome =
        json_pack("{s:o, s:{s:[s,s]}, s:{s:[s], s:{s:[s]}}}", "if", if_ok(), "then", "required", "value",
                  "unit", "else", "required", "cause", "not", "required", "value");
    json_object_set_new(add_fields(definitions, schema, &outcome_fields), "allOf",
                        json_pack("[o,o]", outcome, kinds_schema(definitions, result_kinds)));
    return schema;
}

void write_report_schema(FILE *stream) {
    json_t *const definitions =
        json_pack("{s:{s:s, s:s}}", "endpoint", "type", "string", "pattern", "^(host|gpu[0-9]+)$");
    json_t *const root =
        json_pack("{s:s, s:s, s:s}", "$schema", "https://json-schema.org/draft/2020-12/schema", "title",
                  "busmeter report, format version 1", "description",
                  "reference/report.md says what each key means. Later releases add keys and tests, so "
                  "objects stay open.");
    json_t *const driver =
        json_pack("{s:[s], s:{s:{s:s}}}", "required", "name", "properties", "name", "type", "string");
    json_object_set_new(definitions, "driver", add_fields(definitions, driver, &source_state_fields));
    json_object_set_new(definitions, "result", result_schema(definitions));
    json_decref(reference(definitions, &finding_fields));
    json_object_set_new(add_fields(definitions, root, &report_fields), "$defs", definitions);
    json_dumpf(root, stream, JSON_INDENT(2));
    fputc('\n', stream);
    json_decref(root);
}
/* NOLINTEND(misc-no-recursion) */
