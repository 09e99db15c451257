/* Field tables: what is written is read back, and damage is named. */
#include "model/field_json.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

typedef enum { SHADE_LIGHT, SHADE_DARK, SHADE_COUNT } Shade;
static const char *const shade_names[SHADE_COUNT] = {"light", "dark"};

typedef struct {
    uint32_t level;
} Part;

typedef struct {
    const char *name;
    char tag[8];
    int32_t index;
    uint64_t bytes;
    double rate;
    Shade shade;
    Endpoint device;
    CountFact errors;
    Part *parts;
    size_t part_count;
    uint32_t secret;
} Example;

#define RECORD Part
static FIELD_TABLE(part_fields, "part",
    {FIELD(level), .most = 9});
#undef RECORD

#define RECORD Example
static FIELD_TABLE(example_fields, "example",
    {FIELD(name), .flags = FIELD_IDENTITY | FIELD_REQUIRED},
    {FIELD(tag)},
    {FIELD(index)},
    {FIELD(bytes)},
    {FIELD(rate)},
    {FIELD(shade), CHOICES(shade_names), .flags = FIELD_OPTIONAL},
    {FIELD(device)},
    {FIELD(errors)},
    {LIST(parts, part_count), .table = &part_fields},
    {FIELD(secret), .flags = FIELD_INTERNAL});

static void assert_json(json_t *actual, const char *expected) {
    char *const text = json_dumps(actual, JSON_COMPACT | JSON_DIGITS);
    assert_string_equal(text, expected);
    free(text);
    json_decref(actual);
}

/* Reads a record of a report that has two GPUs. */
static JsonSource read_example(const char *text, Example *example, Error *error) {
    JsonSource source = {.error = error, .device_count = 2};
    json_t *const object = json_loads(text, 0, NULL);
    *error = (Error){0};
    record_read(&example_fields, record_init(&example_fields, example), object,
                &(JsonPlace){.source = &source});
    json_decref(object);
    return source;
}

TEST(what_is_unknown_is_left_out_and_what_is_unsupported_is_null) {
    Example example;
    record_init(&example_fields, &example);
    assert_json(record_to_json(&example_fields, &example, WRITE_REPORT), "{}");
    example.errors = count_fact(false, 0);
    assert_json(record_to_json(&example_fields, &example, WRITE_REPORT), "{\"errors\":null}");
    example.errors = count_fact(true, 0);
    example.index = 0;
    assert_json(record_to_json(&example_fields, &example, WRITE_REPORT), "{\"index\":0,\"errors\":0}");
}

TEST(a_report_rounds_and_hides_what_a_message_keeps) {
    Example example;
    record_init(&example_fields, &example);
    text_assign(&example.name, "a");
    example.rate = 1.23456789012;
    example.secret = 7;
    assert_json(record_to_json(&example_fields, &example, WRITE_IDENTITY), "{\"name\":\"a\"}");
    assert_json(record_to_json(&example_fields, &example, WRITE_DETAILS), "{\"rate\":1.234568}");
    assert_json(record_to_json(&example_fields, &example, WRITE_MESSAGE),
                "{\"name\":\"a\",\"rate\":1.23456789012,\"secret\":7}");
    record_free(&example_fields, &example);
}

TEST(random_records_come_back_from_a_message) {
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        Example sent;
        Example received;
        record_init(&example_fields, &sent);
        text_assign(&sent.name, "%*s", (int)random_below(&seed, 5000), "\"\\\n");
        sent.index = (int32_t)random_below(&seed, 3) - 1;
        sent.bytes = random_below(&seed, UINT64_C(1) << 52);
        sent.rate = (double)random_below(&seed, UINT64_C(1) << 52) / 3 - 1e9;
        sent.shade = (Shade)random_below(&seed, SHADE_COUNT + 1);
        sent.device = gpu_endpoint(random_below(&seed, DEVICE_MAX));
        sent.errors = count_fact(random_below(&seed, 2) == 0, random_below(&seed, 3));
        for (uint64_t left = random_below(&seed, 4); left > 0; left--) {
            APPEND_RECORD(sent.parts, sent.part_count, part_fields)->level = (uint32_t)left - 1;
        }
        record_merge(&example_fields, record_init(&example_fields, &received), &sent);
        assert_string_equal(received.name, sent.name);
        assert_true(received.index == sent.index && received.bytes == sent.bytes &&
                    received.rate == sent.rate);
        assert_true(received.shade == sent.shade && same_endpoint(received.device, sent.device));
        assert_true(received.errors.state == sent.errors.state && received.errors.value == sent.errors.value);
        assert_int_equal(received.part_count, sent.part_count);
        assert_true(sent.part_count == 0 || received.parts[0].level == sent.part_count - 1);
        record_free(&example_fields, &sent);
        record_free(&example_fields, &received);
    }
}

TEST(damage_is_named_with_its_place) {
    static const char *const cases[][2] = {
        {"{}", "name is missing"},
        {"{\"name\":1}", "name is not text"},
        {"{\"name\":\"a\",\"tag\":\"12345678\"}", "tag is too long"},
        {"{\"name\":\"a\",\"bytes\":-1}", "bytes is not a whole number"},
        {"{\"name\":\"a\",\"bytes\":1.5}", "bytes is not a whole number"},
        {"{\"name\":\"a\",\"rate\":1e300}", "rate is not a plausible number"},
        {"{\"name\":\"a\",\"shade\":\"Dark\"}", "shade is not a name in lower case"},
        {"{\"name\":\"a\",\"device\":\"gpu2\"}", "device names no device"},
        {"{\"name\":\"a\",\"parts\":[{},{\"level\":10}]}", "parts[1].level is not a whole number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Example example;
        Error error;
        read_example(cases[i][0], &example, &error);
        assert_non_null(strstr(error.text, cases[i][1]));
        record_free(&example_fields, &example);
    }
}

TEST(a_later_choice_is_noted_and_is_no_damage) {
    Example example;
    Error error;
    assert_true(read_example("{\"name\":\"a\",\"shade\":\"dim\"}", &example, &error).met_unknown_name);
    assert_int_equal(error.cause, CAUSE_NONE);
    assert_int_equal(example.shade, SHADE_COUNT);
    record_free(&example_fields, &example);
}

TEST(later_keys_are_carried_at_any_depth) {
    json_t *const saved = json_loads("{\"rate\":1,\"later\":2,\"parts\":[{\"deep\":3}]}", 0, NULL);
    json_t *const written = json_loads("{\"parts\":[{}]}", 0, NULL);
    record_carry_unknown_keys(&example_fields, written, saved);
    assert_json(written, "{\"parts\":[{\"deep\":3}],\"later\":2}");
    json_decref(saved);
}

TEST(a_cut_text_shows_the_cut_between_characters) {
    char text[8];
    TEXT_SET(text, "1234567");
    assert_string_equal(text, "1234567");
    TEXT_APPEND(text, "8");
    assert_string_equal(text, "1234...");
    TEXT_SET(text, "123\xC3\xA9"
                   "678");
    assert_string_equal(text, "123...");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_unknown_is_left_out_and_what_is_unsupported_is_null),
        cmocka_unit_test(a_report_rounds_and_hides_what_a_message_keeps),
        cmocka_unit_test(random_records_come_back_from_a_message),
        cmocka_unit_test(damage_is_named_with_its_place),
        cmocka_unit_test(a_later_choice_is_noted_and_is_no_damage),
        cmocka_unit_test(later_keys_are_carried_at_any_depth),
        cmocka_unit_test(a_cut_text_shows_the_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
