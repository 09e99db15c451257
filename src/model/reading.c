#include "model/reading.h"

#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const test_names[TEST_COUNT] = {"latency", "sum"};
const char *const test_units[TEST_COUNT] = {"ns", "GB/s"};
const char *const reading_identity_keys[] = {"target", "from_core", "to_core",    "type",
                                             "data",   "elements",  "experiment", "grid_limit",
                                             "block",  "duty",      "reads",      "reduction"};
const size_t reading_identity_key_count = COUNT_OF(reading_identity_keys);

Reading reading_blank(TestKind test, const char *name, End device) {
    Reading reading = {.test = test,
                       .device = device,
                       .summary = summarise(NULL, 0),
                       .minimum = NAN,
                       .cycles = NAN,
                       .facts = json_object()};
    TEXT_SET(reading.name, "%s", name);
    return reading;
}

void reading_free(Reading *reading) {
    free(reading->reason);
    free(reading->samples);
    json_decref(reading->facts);
}

void reading_fail(Reading *reading, const Error *error) {
    if (reading_is_ok(reading)) {
        reading->cause = error->cause;
        reading->error_code = error->code;
        reading->reason = text_copy(error->text);
    }
}

void reading_summarise(Reading *reading) {
    const size_t count = reading_is_ok(reading) ? reading->sample_count : 0;
    reading->summary = summarise(reading->samples, count);
    for (size_t i = 0; i < count; i++) {
        reading->minimum = fmin(reading->minimum, reading->samples[i]);
    }
}

ReadingTitle reading_title(const Reading *reading) {
    ReadingTitle title = {{0}};
    TEXT_SET(title.text, "%s", reading->name);
    if (reading->device != HOST) {
        TEXT_APPEND(title.text, " on %s", end_name(reading->device).text);
    }
    for (size_t i = 0; i < reading_identity_key_count; i++) {
        const json_t *const fact = json_object_get(reading->facts, reading_identity_keys[i]);
        if (json_is_string(fact)) {
            TEXT_APPEND(title.text, " %s", json_string_value(fact));
        } else if (json_is_integer(fact)) {
            TEXT_APPEND(title.text, " %s=%" PRId64, reading_identity_keys[i],
                        (int64_t)json_integer_value(fact));
        }
    }
    if (reading_is_on_curve(reading)) {
        TEXT_APPEND(title.text, " at %s", format_size(reading->bytes).text);
    }
    return title;
}

bool reading_is_on_curve(const Reading *reading) {
    return strcmp(reading->name, CPU_CURVE) == 0 || strcmp(reading->name, GPU_CURVE) == 0;
}

bool reading_is_on_ladder(const Reading *reading) {
    return reading->test == TEST_LATENCY && !reading_is_on_curve(reading) &&
           strcmp(reading->name, CORE_PAIR) != 0;
}

bool readings_share_vector(const Reading *a, const Reading *b) {
    static const char *const keys[] = {"type", "data", "experiment"};
    bool same = true;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        same = same && strcmp(reading_text(a, keys[i]), reading_text(b, keys[i])) == 0;
    }
    return same;
}
