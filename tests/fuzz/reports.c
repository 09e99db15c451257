/* What must hold for any report that a reader accepts. */
#include "fuzz.h"
#include "health/judge.h"
#include "import/import.h"
#include "render/render.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* JSON keeps seven digits. */
#define SAVED_PRECISION 1e-6

static bool read_and_judge(const uint8_t *data, size_t size, bool as_check, Report *report, Error *error) {
    report_init(report, as_check ? "check" : "");
    if (!read_bytes(input_text(data, size), size, report, error)) {
        return read_failed("input", error);
    }
    if (as_check || report->command[0] == '\0') {
        report_set_command(report, "check");
    }
    judge(report);
    return true;
}

static void check_reads_back(const Report *report, const char *json, size_t length) {
    Report again;
    Error error;
    const bool reads_back = read_and_judge((const uint8_t *)json, length, false, &again, &error);
    if (!reads_back) {
        fprintf(stderr, "%s\n", error.text);
    }
    REQUIRE(reads_back);
    REQUIRE(again.device_count == report->device_count && again.has_request == report->has_request);
    REQUIRE(again.result_count == report->result_count);
    for (size_t i = 0; i < report->result_count; i++) {
        const Result *const before = report->results[i];
        const Result *const after = again.results[i];
        REQUIRE(after->kind == before->kind && after->cause == before->cause);
        REQUIRE(as_transfer(before) == NULL ||
                as_transfer(after)->path.bytes == as_transfer(before)->path.bytes);
        for (size_t k = 0; k < 2; k++) {
            REQUIRE(same_endpoint(result_endpoint(after, k), result_endpoint(before, k)));
        }
        /* A result of an unknown kind may have no value. */
        REQUIRE(isnan(before->summary.median) ? !result_is_ok(before) || before->kind == &unknown_kind
                                              : fabs(after->summary.median - before->summary.median) <=
                                                    SAVED_PRECISION * fabs(before->summary.median));
    }
    REQUIRE(report_exit_code(&again) == report_exit_code(report));
    report_free(&again);
}

static void check_format(const Report *report, Format format, const RenderOptions *options) {
    char *text = NULL;
    size_t length = 0;
    FILE *const stream = open_memstream(&text, &length);
    REQUIRE(stream != NULL);
    render(stream, format, report, options);
    fclose(stream);
    if (format == FORMAT_JSON) {
        check_reads_back(report, text, length);
    } else if (!is_plain_text(text, length)) {
        property_failed(label("%s is UTF-8 with no control character", format_names[format]).text, __FILE__,
                        __LINE__);
    }
    REQUIRE(format != FORMAT_HTML || strstr(text, "<script") == NULL);
    free(text);
}

void exercise_report(const uint8_t *data, size_t size, bool as_check) {
    Report report;
    Error error;
    if (accepted(read_and_judge(data, size, as_check, &report, &error), &error)) {
        /* The size stands in for the options, so that an input stays a file that busmeter reads. */
        const RenderOptions options = {.unit = size & 2 ? UNIT_GIB : UNIT_GB,
                                       .utf8 = (size & 4) != 0,
                                       .vulkan_memory = (size & 8) != 0,
                                       .whole = !as_check};
        for (Format format = 0; format < FORMAT_COUNT; format++) {
            check_format(&report, format, &options);
        }
    } else {
        REQUIRE(strchr(error.text, '\033') == NULL);
    }
    report_free(&report);
}
