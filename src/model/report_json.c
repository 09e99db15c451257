#include "model/report_json.h"

#include "model/result_json.h"

#include <ctype.h>
#include <string.h>

#define SOURCES_MAX 64
/* Several for each of the most nodes whose comparison fits in a file that can be read. */
#define FINDINGS_MAX 200000

static json_t *write_format(const void *report) {
    (void)report;
    return json_string("busmeter");
}

static json_t *write_format_version(const void *report) {
    (void)report;
    return json_integer(REPORT_FORMAT_VERSION);
}

static void read_format_version(void *report, json_t *value, const JsonPlace *place) {
    (void)report;
    const double version = json_number_value(value);
    if (json_expect(place, json_is_number(value) && version >= 0, "is not a whole number within its range") &&
        version > REPORT_FORMAT_VERSION) {
        error_set(place->source->error, CAUSE_INVALID,
                  "the report has format_version %g, and this busmeter reads up to %d; use a newer one",
                  version, REPORT_FORMAT_VERSION);
    }
}

/* The time is shown and exported as UTC, so one in another zone is refused. */
static void read_started(void *record, json_t *value, const JsonPlace *place) {
    static const char *const zones[] = {"Z", "+00:00", "+0000", "+00"};
    static const char shape[] = "0000-00-00T00:00:00";
    Report *const report = record;
    const char *const text = json_text_of(value);
    size_t length = 0;
    while (shape[length] != '\0' &&
           (shape[length] == '0'
                ? isdigit((unsigned char)text[length]) != 0
                : text[length] == shape[length] || (shape[length] == 'T' && text[length] == ' '))) {
        length++;
    }
    const char *zone = text + length;
    zone += *zone == '.' ? 1 + strspn(zone + 1, "0123456789") : 0;
    for (size_t i = 0; shape[length] == '\0' && i < COUNT_OF(zones); i++) {
        if (strcmp(zone, zones[i]) == 0) {
            TEXT_SET(report->started, "%.10sT%.8sZ", text, text + strlen("0000-00-00T"));
        }
    }
    json_expect(place, json_is_string(value) && (text[0] == '\0' || report->started[0] != '\0'),
                "is not a time in UTC, such as 2026-01-31T08:00:00Z");
}

static json_t *write_sources(const void *record) {
    const Report *const report = record;
    json_t *const list = json_array();
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        if (report->sources[source].tried) {
            json_t *const object = json_append_object(list);
            json_put_text(object, "name", source_name(source));
            record_write(&source_state_fields, &report->sources[source], WRITE_REPORT, object);
        }
    }
    json_array_extend(list, report->unknown_sources);
    return list;
}

static void read_sources(void *record, json_t *list, const JsonPlace *place) {
    Report *const report = record;
    const size_t count = json_list_length(list, SOURCES_MAX, place);
    for (size_t i = 0; i < count; i++) {
        json_t *const object = json_array_get(list, i);
        const JsonPlace *const here = PLACE_OF_ITEM(place, i);
        const Source source = source_named(json_get_text(object, "name"));
        if (source < SOURCE_COUNT) {
            report->sources[source].tried = true;
            record_read(&source_state_fields, &report->sources[source], object, here);
        } else if (json_expect_name(PLACE_OF_KEY(here, "name"), json_get_text(object, "name"))) {
            report->unknown_sources =
                report->unknown_sources != NULL ? report->unknown_sources : json_array();
            json_array_append(report->unknown_sources, object);
        }
    }
}

static json_t *write_results(const void *record) {
    const Report *const report = record;
    json_t *const list = json_array();
    FOR_EACH(result, report->results, report->result_count) {
        json_array_append_new(list, result_to_json(*result));
    }
    return list;
}

static void read_results(void *report, json_t *list, const JsonPlace *place) {
    const size_t count = json_list_length(list, RESULTS_MAX, place);
    for (size_t i = 0; i < count && place->source->error->cause == CAUSE_NONE; i++) {
        report_add_result(report, result_from_json(json_array_get(list, i), PLACE_OF_ITEM(place, i)));
    }
}

static json_t *write_findings(const void *record) {
    const Report *const report = record;
    json_t *const list = json_array();
    const bool spans_hosts = report_spans_hosts(report);
    FOR_EACH(kept, report->findings, report->finding_count) {
        Finding finding = *kept;
        finding.host = spans_hosts ? finding.host : report->host.name;
        json_t *const object = record_to_json(&finding_fields, &finding, WRITE_REPORT);
        if (report->job.node_count > 0) {
            json_object_set_new(object, "host", json_text(finding.host));
        }
        json_object_update(object, finding.code == FINDING_UNKNOWN ? finding.saved : NULL);
        json_array_append_new(list, object);
    }
    return list;
}

/* A finding of an unknown kind keeps its severity, and an unknown severity counts as a failure. */
static void classify_unknown(const Report *report, Finding *finding) {
    finding->severity = MIN(finding->severity, SEVERITY_FAIL);
    const bool may_be_doubt =
        finding->severity == SEVERITY_WARN && report->saved_verdict == VERDICT_INCONCLUSIVE;
    finding->exit_code = finding->severity == SEVERITY_FAIL ? EXIT_FAULT
                         : may_be_doubt                     ? EXIT_INCONCLUSIVE
                                                            : EXIT_OK;
}

static void read_findings(void *record, json_t *list, const JsonPlace *place) {
    Report *const report = record;
    const size_t count = json_list_length(list, FINDINGS_MAX, place);
    for (size_t i = 0; i < count && place->source->error->cause == CAUSE_NONE; i++) {
        Finding *const finding = APPEND_RECORD(report->findings, report->finding_count, finding_fields);
        finding->saved = json_incref(json_array_get(list, i));
        record_read(&finding_fields, finding, finding->saved, PLACE_OF_ITEM(place, i));
        const FindingCode code = finding_code_named(finding->name);
        if (code != FINDING_UNKNOWN) {
            finding_set_kind(finding, code);
        } else {
            finding->code = FINDING_UNKNOWN;
        }
    }
}

static json_t *write_verdict(const void *report) {
    return json_string(verdict_names[report_verdict(report)]);
}

static bool has_request(const void *report) {
    return ((const Report *)report)->has_request;
}

static bool is_comparison(const void *report) {
    return strcmp(((const Report *)report)->command, "compare") == 0;
}

#define LIST_SCHEMA(name) "{\"type\": \"array\", \"items\": {\"$ref\": \"#/$defs/" name "\"}}"

/* Fields are read in this order: devices before what names them. */
#define RECORD Report
FIELD_TABLE(report_fields, "report",
    {COMPUTED("format"), .flags = FIELD_ALWAYS, .write = write_format,
     .schema = "{\"const\": \"busmeter\"}"},
    {COMPUTED("format_version"), .flags = FIELD_REQUIRED, .write = write_format_version,
     .read = read_format_version, .schema = "{\"const\": 1}"},
    {FIELD(version), .flags = FIELD_ALWAYS},
    {FIELD(command), .flags = FIELD_ALWAYS},
    {FIELD(started), .flags = FIELD_ALWAYS, .read = read_started},
    {FIELD(request), .table = &check_request_fields, .flags = FIELD_ALWAYS, .applies = has_request},
    {FIELD(host), .table = &host_fields, .flags = FIELD_ALWAYS},
    {COMPUTED("drivers"), .flags = FIELD_ALWAYS, .write = write_sources, .read = read_sources,
     .schema = LIST_SCHEMA("driver")},
    {LIST(devices, device_count), .table = &device_fields, .flags = FIELD_ALWAYS | FIELD_REQUIRED,
     .most = DEVICE_MAX},
    {LIST(nics, nic_count), .table = &nic_fields, .most = NIC_MAX, .state_offset = offsetof(Report, nics_state)},
    {FIELD(kernel_log), .table = &kernel_log_fields},
    {FIELD(watched_seconds), .flags = FIELD_POSITIVE},
    {COMPUTED("results"), .flags = FIELD_REQUIRED, .write = write_results, .read = read_results,
     .schema = LIST_SCHEMA("result")},
    {LIST(telemetry, telemetry_count), .table = &telemetry_fields, .most = DEVICE_MAX},
    {FIELD(burn_offset_seconds)},
    {FIELD(job), .table = &collective_job_fields},
    {LIST_AS("symmetry", symmetries, symmetry_count), .table = &symmetry_fields,
     .flags = FIELD_ALWAYS | FIELD_DERIVED},
    {LIST(sweeps, sweep_count), .table = &sweep_fields, .flags = FIELD_ALWAYS | FIELD_DERIVED},
    {LIST(checks, check_count), .table = &check_record_fields, .flags = FIELD_DERIVED},
    {COMPUTED("findings"), .flags = FIELD_ALWAYS, .write = write_findings, .read = read_findings,
     .schema = LIST_SCHEMA("finding")},
    {FIELD_AS("verdict", saved_verdict), CHOICES(verdict_names), .flags = FIELD_ALWAYS,
     .write = write_verdict},
    {FIELD(origin)},
    {LIST(tool_messages, tool_message_count), .table = &tool_message_fields, .most = TOOL_MESSAGES_MAX},
    {LIST(citations, citation_count), .table = &citation_fields, .most = CITATIONS_MAX},
    {LIST(crossovers, crossover_count), .table = &crossover_fields, .flags = FIELD_DERIVED},
    {LIST(contests, contest_count), .table = &contest_fields, .flags = FIELD_DERIVED},
    {FIELD(comparison), .table = &comparison_fields, .flags = FIELD_REQUIRED, .applies = is_comparison});

json_t *report_to_json(const Report *report) {
    json_t *const root = record_to_json(&report_fields, report, WRITE_REPORT);
    record_carry_unknown_keys(&report_fields, root, report->saved);
    return root;
}

bool refuse_comparison(Error *error) {
    return FAIL(error, CAUSE_INVALID, "it is a comparison, not a run; busmeter report shows it");
}

/* A report that was written by hand, or by a script, may leave out two flags. */
static void finish_devices(Report *report, const json_t *list, const JsonPlace *place) {
    for (size_t i = 0; i < report->device_count; i++) {
        Device *const device = &report->devices[i];
        const json_t *const saved = json_array_get(list, i);
        json_expect(PLACE_OF_KEY(PLACE_OF_ITEM(place, i), "id"), same_endpoint(device->id, gpu_endpoint(i)),
                    label("is not gpu%zu", i).text);
        device->selected |= !json_is_boolean(json_object_get(saved, "selected"));
        device->nvidia |=
            !json_is_boolean(json_object_get(saved, "nvidia")) && device_has_api(device, API_CUDA);
    }
}

bool report_from_json(json_t *root, Report *report, Error *error) {
    const bool holds_comparison = strcmp(json_get_text(root, "command"), "compare") == 0;
    const Label own_command = excerpt(report->command);
    const Label own_version = excerpt(report->version);
    if (holds_comparison && own_command.text[0] != '\0') {
        return refuse_comparison(error);
    }
    const json_t *const devices = json_object_get(root, "devices");
    /* A comparison's findings name the GPUs of other reports. */
    JsonSource source = {.error = error,
                         .device_count =
                             holds_comparison ? DEVICE_MAX : MIN(json_array_size(devices), DEVICE_MAX)};
    const JsonPlace *const place = &(JsonPlace){.source = &source};
    if (json_is_real(json_object_get(root, "format_version"))) {
        json_restore_integers(root);
    }
    error->cause = CAUSE_NONE;
    report->saved = json_incref(root);
    report->started[0] = '\0';
    report->has_request = json_is_object(json_object_get(root, "request"));
    record_read(&report_fields, report, root, place);
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (finding->code == FINDING_UNKNOWN) {
            classify_unknown(report, finding);
        }
    }
    finish_devices(report, devices, PLACE_OF_KEY(place, "devices"));
    json_expect(PLACE_OF_KEY(place, "comparison"), holds_comparison == report_is_comparison(report),
                "does not suit the command");
    json_expect(PLACE_OF_KEY(place, "results"),
                !holds_comparison || report->result_count + report->telemetry_count == 0,
                "does not suit the command");
    /* `check FILE` judges anew under its own name, while `report` shows the run as it was. */
    report_set_command(report, own_command.text[0] != '\0' ? own_command.text : report->command);
    if (own_command.text[0] != '\0') {
        text_assign(&report->version, "%s", own_version.text);
    }
    return error->cause == CAUSE_NONE;
}
