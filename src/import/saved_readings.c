/* The ladder's rows and the sums of a saved report. */
#include "import/saved.h"
#include "util/units.h"

#include <string.h>

void saved_read_reading(const Fields *fields, TestKind test, Report *report) {
    static const char *const own_keys[] = {
        "test",  "name", "device", "bytes", "status", "cause", "reason",  "error",   "derived", "unit",
        "value", "low",  "high",   "peak",  "trough", "p99",   "minimum", "samples", "cycles",  NULL};
    fields_require(fields, "name");
    const json_t *const device = json_object_get(fields->object, "device");
    Reading reading =
        reading_blank(test, fields_text(fields, "name"),
                      device != NULL ? fields_end(fields, "device", device, report->device_count) : HOST);
    reading.bytes = (uint64_t)fields_integer(fields, "bytes", SIZE_MAX_BYTES, 0);
    reading.derived = fields_flag(fields, "derived");
    const Error trouble = saved_read_trouble(fields);
    if (trouble.cause != CAUSE_NONE) {
        reading_fail(&reading, &trouble);
    } else {
        reading.summary = saved_read_summary(fields, test_units[test], test == TEST_SUM);
        reading.minimum = saved_read_bound(fields, "minimum");
        reading.cycles = saved_read_bound(fields, "cycles");
        reading.sample_count = (size_t)fields_integer(fields, "samples", INT32_MAX, 0);
    }
    if (trouble.cause == CAUSE_NONE && test == TEST_SUM) {
        fields_require(fields, "time_ns");
        saved_read_bound(fields, "time_ns");
    }
    saved_keep_details(fields, own_keys, reading.facts);
    *APPEND(report->readings, report->reading_count) = reading;
}
