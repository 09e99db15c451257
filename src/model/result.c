#include "model/result.h"

#include <stdlib.h>
#include <string.h>

const char *const clock_names[2] = {"device", "host"};

static const FieldTable no_fields = {"unknown", sizeof(Result), NULL, 0};
const ResultKind unknown_kind = {
    .test = "unknown", .unit = "", .fields = &no_fields, .gauges = &(const Gauge){0}};

const char *cause_status(Cause cause) {
    return cause == CAUSE_NONE                             ? "ok"
           : cause == CAUSE_CORRUPT || cause == CAUSE_HUNG ? cause_names[cause]
           : cause_is_fault(cause)                         ? "failed"
                                                           : "skipped";
}

static json_t *write_status(const void *result) {
    return json_string(cause_status(((const Result *)result)->cause));
}

/* The cause is read first, and may be missing. */
static void read_status(void *record, json_t *value, const JsonPlace *place) {
    static const Cause usual_causes[] = {CAUSE_NONE, CAUSE_UNSUPPORTED, CAUSE_CORRUPT, CAUSE_HUNG,
                                         CAUSE_FAILED};
    Result *const result = record;
    FOR_EACH(cause, usual_causes, COUNT_OF(usual_causes)) {
        if (strcmp(json_text_of(value), cause_status(*cause)) == 0) {
            result->cause = result->cause == CAUSE_NONE || *cause == CAUSE_NONE ? *cause : result->cause;
            json_expect(PLACE_OF_KEY(place->parent, "cause"),
                        strcmp(cause_status(result->cause), cause_status(*cause)) == 0,
                        "contradicts the status");
            return;
        }
    }
    json_expect(place, false, "is not ok, skipped, corrupt, hung or failed");
}

static bool has_failed(const void *result) {
    return !result_is_ok(result);
}

static json_t *write_unit(const void *result) {
    return json_string(((const Result *)result)->kind->unit);
}

static void read_unit(void *record, json_t *value, const JsonPlace *place) {
    const ResultKind *const kind = ((Result *)record)->kind;
    json_expect(place, kind == &unknown_kind || strcmp(json_text_of(value), kind->unit) == 0,
                "is not the unit of this test");
}

#define RECORD Attempt
FIELD_TABLE(attempt_fields, "attempt",
    {FIELD(value)},
    {FIELD(total)},
    {FIELD(samples)},
    {FIELD(reason)});
#undef RECORD

#define RECORD Result
FIELD_TABLE(outcome_fields, "outcome",
    {FIELD(cause), CHOICES(cause_names), .column = 43, .applies = has_failed},
    {COMPUTED("status"), .flags = FIELD_REQUIRED, .column = 17, .write = write_status, .read = read_status,
     .schema = "{\"enum\": [\"ok\", \"skipped\", \"corrupt\", \"hung\", \"failed\"]}"},
    {FIELD(reason), .column = 45, .applies = has_failed},
    {FIELD_AS("error", error_code), .column = 44, .applies = has_failed},
    {COMPUTED("unit"), .column = 19, .applies = result_is_ok, .write = write_unit, .read = read_unit,
     .schema = "{\"type\": \"string\"}"},
    {FIELD_AS("samples", sample_count), .column = 26, .most = INT32_MAX, .applies = result_is_ok},
    {FIELD(cut_short), .flags = FIELD_IF_TRUE},
    {LIST(discarded, discarded_count), .table = &attempt_fields});
#undef RECORD

#define RECORD Summary
#define MEDIAN_FIELDS                                                                                        \
    {FIELD_AS("value", median), .flags = FIELD_REQUIRED, .column = 20}, {FIELD(low), .column = 21}, {        \
        FIELD(high), .column = 22                                                                            \
    }
static FIELD_TABLE(rate_fields, "rate",
    MEDIAN_FIELDS,
    {FIELD_AS("peak", p95), .column = 23},
    {FIELD_AS("trough", p5), .column = 24});
static FIELD_TABLE(time_fields, "time",
    MEDIAN_FIELDS,
    {FIELD_AS("peak", p5), .column = 23},
    {FIELD(p99), .column = 25});

const FieldTable *summary_fields(const ResultKind *kind) {
    return kind->higher_is_better ? &rate_fields : &time_fields;
}

void *result_new(const ResultKind *kind) {
    Result *const result = record_init(kind->fields, allocate(1, kind->fields->size));
    record_init(&outcome_fields, result);
    result->kind = kind;
    result->summary = summarise(NULL, 0);
    return result;
}

void result_free(Result *result) {
    record_free(result->kind->fields, result);
    record_free(&outcome_fields, result);
    json_decref(result->saved);
    free(result->samples);
    free(result);
}

bool result_is_ok(const void *result) {
    return ((const Result *)result)->cause == CAUSE_NONE;
}

void result_fail(Result *result, const Error *error) {
    if (result_is_ok(result)) {
        result->cause = error->cause;
        result->error_code = error->code;
        text_assign(&result->reason, "%s", error->text);
    }
}

void result_add_sample(Result *result, double sample) {
    *APPEND(result->samples, result->sample_count) = sample;
}

void result_summarise(Result *result) {
    result->summary = summarise(result->samples, result_is_ok(result) ? result->sample_count : 0);
}

/* Counts `*index` down past each endpoint. NOLINTNEXTLINE(misc-no-recursion) */
static Endpoint find_endpoint(const FieldTable *table, const void *record, size_t *index) {
    FOR_EACH(field, table->fields, table->count) {
        const void *const member = (const char *)record + field->offset;
        Endpoint found = field->key == NULL ? find_endpoint(field->table, member, index) : NO_ENDPOINT;
        if (field->type == FIELD_ENDPOINT && field_is(field, FIELD_IDENTITY)) {
            const bool is_list = field->count_offset != 0;
            const Endpoint *const endpoints = is_list ? *(Endpoint *const *)member : member;
            const size_t count = is_list ? FIELD_MEMBER(size_t, record, field->count_offset)
                                         : endpoints->kind != ENDPOINT_NONE;
            found = *index < count ? endpoints[*index] : NO_ENDPOINT;
            *index -= MIN(*index, count);
        }
        if (found.kind != ENDPOINT_NONE) {
            return found;
        }
    }
    return NO_ENDPOINT;
}

Endpoint result_endpoint(const Result *result, size_t index) {
    return find_endpoint(result->kind->fields, result, &index);
}
