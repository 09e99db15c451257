/* The results and findings of a saved report. */
#include "import/saved.h"

#include "util/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define FINDINGS_MAX 10000
#define EXACT_INTEGER_MAX 0x1p53

static End read_end(const Fields *fields, const char *key, const Report *report) {
    return fields_end(fields, key, json_object_get(fields->object, key), report->device_count);
}

static Path read_path(const Fields *fields, const Report *report, bool is_latency) {
    Path path = {0};
    fields_require(fields, "api");
    path.mode.api = fields_choice(fields, "api", api_names, API_COUNT);
    if (is_latency) {
        fields_require(fields, "name");
        path.mode.figure = 1 + fields_choice(fields, "name", metric_names + 1, METRIC_COUNT - 1);
    }
    path.mode.method = fields_choice(fields, "method", method_names, METHOD_COUNT);
    path.mode.memory = fields_choice(fields, "memory", memory_names, MEMORY_COUNT);
    path.mode.operation = fields_choice(fields, "operation", operation_names, OPERATION_COUNT);
    path.mode.traffic = fields_choice(fields, "traffic", traffic_names, TRAFFIC_COUNT);
    path.flow.route = fields_choice(fields, "route", route_names, ROUTE_COUNT);
    path.flow.from = read_end(fields, "from", report);
    path.flow.to = read_end(fields, "to", report);
    path.flow.initiator = read_end(fields, "initiator", report);
    path.flow.numa_node = (int32_t)fields_integer(fields, "numa_node", NODE_MAX - 1, NO_NODE);
    path.bytes = (uint64_t)fields_integer(fields, "bytes", SIZE_MAX_BYTES, 0);
    const bool by_cpu = path.mode.api == API_CPU;
    if (by_cpu != (path.flow.initiator == HOST) || (by_cpu && flow_kind(&path.flow) != PATH_WITHIN_HOST)) {
        fields_reject(fields, "initiator", "cannot move this data under this API");
    }
    return path;
}

static TransferDetails read_means(const Fields *fields) {
    TransferDetails details = transfer_details_blank();
    details.host_clock = strcmp(fields_text(fields, "clock"), "host") == 0;
    TEXT_SET(details.queue, "%s", fields_text(fields, "queue"));
    TEXT_SET(details.through, "%s", fields_text(fields, "through"));
    TEXT_SET(details.instructions, "%s", fields_text(fields, "instructions"));
    details.source_type = (int32_t)fields_integer(fields, "source_memory_type", INT32_MAX, NO_MEMORY_TYPE);
    details.destination_type =
        (int32_t)fields_integer(fields, "destination_memory_type", INT32_MAX, NO_MEMORY_TYPE);
    details.threads = (uint32_t)fields_integer(fields, "threads", INT32_MAX, 0);
    details.landed_node = (int32_t)fields_integer(fields, "landed_node", NODE_MAX - 1, NO_NODE);
    return details;
}

/* The ends of an interval, unlike its median, can be zero: a clock may not tick during one sample. */
double saved_read_bound(const Fields *fields, const char *key) {
    const json_t *const value = json_object_get(fields->object, key);
    return json_is_number(value) && json_number_value(value) == 0 ? 0 : fields_positive(fields, key);
}

Summary saved_read_summary(const Fields *fields, const char *unit, bool is_rate) {
    fields_choice(fields, "unit", &unit, 1);
    fields_require(fields, "value");
    return (Summary){.median = saved_read_bound(fields, "value"),
                     .low = saved_read_bound(fields, "low"),
                     .high = saved_read_bound(fields, "high"),
                     .p5 = saved_read_bound(fields, is_rate ? "trough" : "peak"),
                     .p95 = is_rate ? saved_read_bound(fields, "peak") : NAN,
                     .p99 = saved_read_bound(fields, "p99")};
}

static void read_figures(const Fields *fields, Result *result) {
    const bool is_rate = result->path.mode.figure == METRIC_RATE;
    result->summary = saved_read_summary(fields, is_rate ? "GB/s" : "ns", is_rate);
    /* A time can be too short for a coarse clock. */
    if (is_rate) {
        result->summary.median = fields_positive(fields, "value");
    }
    if (result->path.bytes == 0) {
        fields_reject(fields, "bytes", "is missing or zero");
    }
    result->total = fields_positive(fields, "total");
    result->verified = fields_flag(fields, "verified");
    result->cached = fields_flag(fields, "cached");
    result->sample_count = (size_t)fields_integer(fields, "samples", INT32_MAX, 0);
    result->copies = (uint32_t)fields_integer(fields, "copies", UINT32_MAX, 0);
}

Error saved_read_trouble(const Fields *fields) {
    static const char *const statuses[] = {"ok", "skipped", "corrupt", "hung", "failed"};
    static const Cause causes[] = {CAUSE_NONE, CAUSE_UNSUPPORTED, CAUSE_CORRUPT, CAUSE_HUNG, CAUSE_FAILED};
    fields_require(fields, "status");
    const uint32_t status = fields_choice(fields, "status", statuses, COUNT_OF(statuses));
    Error trouble = {.cause = causes[status]};
    if (trouble.cause == CAUSE_NONE) {
        return trouble;
    }
    if (fields_have(fields, "cause")) {
        trouble.cause = fields_choice(fields, "cause", cause_names, CAUSE_COUNT);
    }
    if (strcmp(cause_status(trouble.cause), statuses[status]) != 0) {
        fields_reject(fields, "cause", "contradicts the status");
    }
    TEXT_SET(trouble.text, "%s", fields_text(fields, "reason"));
    trouble.code = (int32_t)json_get_integer(fields->object, "error");
    return trouble;
}

static void read_result(const Fields *fields, Report *report) {
    fields_require(fields, "test");
    const char *const test = fields_code(fields, "test");
    const bool is_latency = strcmp(test, "latency") == 0;
    /* Of the latencies, those of a transfer have a path. */
    if (strcmp(test, "sum") == 0 || (is_latency && !fields_have(fields, "from"))) {
        saved_read_reading(fields, is_latency ? TEST_LATENCY : TEST_SUM, report);
        return;
    }
    if (!is_latency && strcmp(test, "transfer") != 0) {
        return; /* a kind of test that a later version added */
    }
    Result result = {.path = read_path(fields, report, is_latency),
                     .details = read_means(fields),
                     .summary = summarise(NULL, 0),
                     .limit = NAN,
                     .total = NAN,
                     .group = (uint32_t)fields_integer(fields, "group", RESULTS_MAX, 0)};
    const Error trouble = saved_read_trouble(fields);
    if (trouble.cause == CAUSE_NONE) {
        read_figures(fields, &result);
    } else {
        result_fail(&result, &trouble);
    }
    *APPEND(report->results, report->result_count) = result;
}

void saved_keep_finding(const Fields *fields, FindingCode code, size_t device_count, Report *report) {
    End ends[2] = {HOST, HOST};
    const size_t count = fields_count(fields, "devices", COUNT_OF(ends));
    for (size_t i = 0; i < count; i++) {
        ends[i] = fields_end(fields, "devices", json_array_get(json_object_get(fields->object, "devices"), i),
                             device_count);
    }
    report_add_finding(report, code, ends[0], ends[1], "%s", fields_text(fields, "message"));
}

static void read_findings(const Fields *root, Report *report) {
    const size_t count = fields_count(root, "findings", FINDINGS_MAX);
    for (size_t i = 0; i < count; i++) {
        const Fields fields = fields_item(root, "findings", i);
        for (FindingCode code = 0; code < FINDING_COUNT; code++) {
            /* Corruption that another tool saw has no result from which the judge could find it again. */
            const bool is_only_record = code == FINDING_CORRUPT && report->origin[0] != '\0';
            if (strcmp(fields_code(&fields, "code"), finding_kinds[code].name) == 0 &&
                (finding_kinds[code].from_request || is_only_record)) {
                saved_keep_finding(&fields, code, report->device_count, report);
            }
        }
    }
}

/* Some tools write every number back with a point, and a counter of 7.0 must not be taken for none.
 * NOLINTNEXTLINE(misc-no-recursion) */
static json_t *with_integers(json_t *value) {
    const double number = json_real_value(value);
    if (json_is_real(value) && number == floor(number) && fabs(number) <= EXACT_INTEGER_MAX) {
        return json_integer((json_int_t)number);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_array_set_new(value, i, with_integers(json_array_get(value, i)));
    }
    for (void *entry = json_object_iter(value); entry != NULL; entry = json_object_iter_next(value, entry)) {
        json_object_iter_set_new(value, entry, with_integers(json_object_iter_value(entry)));
    }
    return json_incref(value);
}

/* It is shown and exported as UTC, so a time in another zone would be a wrong one. */
static void read_started(const Fields *fields, Report *report) {
    static const char *const zones[] = {"Z", "+00:00", "+0000", "+00"};
    static const char shape[] = "0000-00-00T00:00:00";
    const char *const text = fields_text(fields, "started");
    size_t length = 0;
    while (shape[length] != '\0' &&
           (shape[length] == '0'
                ? isdigit((unsigned char)text[length]) != 0
                : text[length] == shape[length] || (shape[length] == 'T' && text[length] == ' '))) {
        length++;
    }
    const char *zone = text + length;
    zone += *zone == '.' ? 1 + strspn(zone + 1, "0123456789") : 0;
    report->started[0] = '\0';
    for (size_t i = 0; shape[length] == '\0' && i < COUNT_OF(zones); i++) {
        if (strcmp(zone, zones[i]) == 0) {
            TEXT_SET(report->started, "%.10sT%.8sZ", text, text + strlen("0000-00-00T"));
        }
    }
    if (text[0] != '\0' && report->started[0] == '\0') {
        fields_reject(fields, "started", "is not a time in UTC, such as 2026-01-31T08:00:00Z");
    }
}

bool saved_read(json_t *root, Report *report, Error *error) {
    *error = (Error){0};
    const Fields fields = {.object = root, .error = error};
    fields_require(&fields, "format_version");
    const int64_t version = fields_integer(&fields, "format_version", INT32_MAX, 0);
    if (version > REPORT_FORMAT_VERSION) {
        return FAIL(error, CAUSE_INVALID,
                    "the report has format_version %" PRId64
                    ", and this busmeter reads up to %d; use a newer one",
                    version, REPORT_FORMAT_VERSION);
    }
    if (json_is_real(json_object_get(root, "format_version"))) {
        json_decref(with_integers(root));
    }
    read_started(&fields, report);
    const bool is_comparison = strcmp(fields_text(&fields, "command"), "compare") == 0;
    if (is_comparison && report->command[0] != '\0') {
        return saved_refuse_comparison(error);
    }
    /* `check` judges a saved run anew; `report` has no command of its own, and shows it as it was. */
    if (report->command[0] == '\0') {
        TEXT_SET(report->command, "%s", fields_word(&fields, "command"));
        TEXT_SET(report->version, "%s", fields_word(&fields, "version"));
        report->is_check = strcmp(report->command, "check") == 0;
        report->describes_only = strcmp(report->command, "info") == 0;
    }
    if (is_comparison) {
        saved_read_comparison(&fields, report);
        return error->cause == CAUSE_NONE;
    }
    TEXT_SET(report->origin, "%s", fields_text(&fields, "origin"));
    fields_require(&fields, "devices");
    fields_require(&fields, "results");
    saved_read_machine(&fields, report);
    const size_t count = fields_count(&fields, "results", RESULTS_MAX);
    for (size_t i = 0; i < count && error->cause == CAUSE_NONE; i++) {
        const Fields result = fields_item(&fields, "results", i);
        read_result(&result, report);
    }
    read_findings(&fields, report);
    return error->cause == CAUSE_NONE;
}
