#include "model/report.h"

#include "version.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool has_failed(const void *state) {
    return ((const SourceState *)state)->cause != CAUSE_NONE;
}

static json_t *write_status(const void *record) {
    const SourceState *const state = record;
    return json_string(!has_failed(state) ? "ok" : cause_is_fault(state->cause) ? "broken" : "absent");
}

/* The cause is read first, and may be missing. */
static void read_status(void *record, json_t *value, const JsonPlace *place) {
    SourceState *const state = record;
    if (!has_failed(state) && strcmp(json_text_of(value), "ok") != 0) {
        state->cause = strcmp(json_text_of(value), "broken") == 0 ? CAUSE_FAILED : CAUSE_UNSUPPORTED;
    }
    json_expect(PLACE_OF_KEY(place->parent, "cause"), state->cause != CAUSE_INVALID,
                "is not one that a driver can have");
}

#define RECORD SourceState
FIELD_TABLE(source_state_fields, "driver",
    {FIELD(cause), CHOICES(cause_names), .applies = has_failed},
    {COMPUTED("status"), .flags = FIELD_REQUIRED, .write = write_status, .read = read_status,
     .schema = "{\"enum\": [\"ok\", \"absent\", \"broken\"]}"},
    {FIELD(required), .flags = FIELD_ALWAYS},
    {FIELD(version)},
    {FIELD(reason)},
    {FIELD_AS("error", error_code)});

void source_fail(SourceState *state, const Error *error) {
    state->cause = error->cause;
    state->error_code = error->code;
    text_assign(&state->reason, "%s", error->text);
}

void report_init(Report *report, const char *command) {
    *report = (Report){.command = no_text,
                       .version = text_copy(BUSMETER_VERSION),
                       .origin = no_text,
                       .watched_seconds = NAN,
                       .burn_offset_seconds = NAN,
                       .saved_verdict = VERDICT_COUNT};
    report_set_command(report, command);
    record_init(&check_request_fields, &report->request);
    record_init(&host_fields, &report->host);
    record_init(&kernel_log_fields, &report->kernel_log);
    record_init(&collective_job_fields, &report->job);
    record_init(&comparison_fields, &report->comparison);
    FOR_EACH(state, report->sources, SOURCE_COUNT) {
        record_init(&source_state_fields, state);
    }
    const time_t now = time(NULL);
    strftime(report->started, sizeof report->started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
}

void report_set_command(Report *report, const char *command) {
    report->is_check = strcmp(command, "check") == 0 || strcmp(command, "compare") == 0 ||
                       strcmp(command, "collectives") == 0;
    report->describes_only = strcmp(command, "info") == 0;
    text_assign(&report->command, "%s", command);
}

void report_clear_analysis(Report *report) {
    FOR_EACH(sweep, report->sweeps, report->sweep_count) {
        free(sweep->points);
    }
    CLEAR_RECORDS(report->sweeps, report->sweep_count, sweep_fields);
    CLEAR_RECORDS(report->symmetries, report->symmetry_count, symmetry_fields);
    CLEAR_RECORDS(report->crossovers, report->crossover_count, crossover_fields);
    CLEAR_RECORDS(report->contests, report->contest_count, contest_fields);
    CLEAR_RECORDS(report->checks, report->check_count, check_record_fields);
}

void report_free(Report *report) {
    report_clear_analysis(report);
    CLEAR_RECORDS(report->devices, report->device_count, device_fields);
    CLEAR_RECORDS(report->telemetry, report->telemetry_count, telemetry_fields);
    CLEAR_RECORDS(report->findings, report->finding_count, finding_fields);
    FOR_EACH(result, report->results, report->result_count) {
        result_free(*result);
    }
    free(report->results);
    FOR_EACH(row, report->paths, COUNT_OF(report->paths)) {
        free(*row);
    }
    FOR_EACH(state, report->sources, SOURCE_COUNT) {
        record_free(&source_state_fields, state);
    }
    record_free(&check_request_fields, &report->request);
    record_free(&host_fields, &report->host);
    record_free(&kernel_log_fields, &report->kernel_log);
    CLEAR_RECORDS(report->citations, report->citation_count, citation_fields);
    CLEAR_RECORDS(report->tool_messages, report->tool_message_count, tool_message_fields);
    CLEAR_RECORDS(report->nics, report->nic_count, nic_fields);
    record_free(&collective_job_fields, &report->job);
    record_free(&comparison_fields, &report->comparison);
    text_free(report->command);
    text_free(report->version);
    text_free(report->origin);
    json_decref(report->saved);
    json_decref(report->unknown_sources);
}

Device *report_add_device(Report *report) {
    Device *const device = APPEND_RECORD(report->devices, report->device_count, device_fields);
    device->id = gpu_endpoint(report->device_count - 1);
    return device;
}

static size_t path_slot(Endpoint endpoint) {
    return is_gpu(endpoint) ? 1 + endpoint.index : 0;
}

void *report_add_result(Report *report, void *result) {
    *APPEND(report->results, report->result_count) = result;
    TransferResult *const transfer = as_transfer(result);
    if (transfer != NULL) {
        PathResults **const row = &report->paths[path_slot(transfer->path.flow.from)];
        *row = *row != NULL ? *row : allocate(1 + DEVICE_MAX, sizeof **row);
        PathResults *const list = &(*row)[path_slot(transfer->path.flow.to)];
        *(list->last != NULL ? &list->last->next_on_path : &list->first) = transfer;
        list->last = transfer;
    }
    return result;
}

TransferResult *report_add_transfer(Report *report, const Path *path) {
    TransferResult *const transfer =
        result_new(path->mode.metric == METRIC_RATE ? &transfer_kind : &transfer_latency_kind);
    transfer->path = *path;
    return report_add_result(report, transfer);
}

TransferResult *report_first_on_path(const Report *report, Endpoint from, Endpoint to) {
    const PathResults *const row = report->paths[path_slot(from)];
    return row != NULL ? row[path_slot(to)].first : NULL;
}

Finding *report_add_finding(Report *report, FindingCode code, Endpoint first, Endpoint second,
                            const char *format, ...) {
    Finding *const finding = APPEND_RECORD(report->findings, report->finding_count, finding_fields);
    finding_set_kind(finding, code);
    finding_add_device(finding, first);
    finding_add_device(finding, second);
    WITH_ARGUMENTS(format, finding->message = text_vformat(format, arguments));
    return finding;
}

void report_sort_findings(Report *report) {
    Finding *sorted = NULL;
    size_t count = 0;
    for (Severity severity = SEVERITY_COUNT; severity-- > 0;) {
        for (FindingCode code = 0; code <= FINDING_UNKNOWN; code++) {
            FOR_EACH(finding, report->findings, report->finding_count) {
                if (finding->severity == severity && finding->code == code) {
                    *APPEND(sorted, count) = *finding;
                }
            }
        }
    }
    free(report->findings);
    report->findings = sorted;
}

Severity report_severity_of(const Report *report, Endpoint gpu, uint32_t subjects) {
    Severity gravest = SEVERITY_NOTE;
    FOR_EACH(finding, report->findings, report->finding_count) {
        /* A pair that could not be measured says nothing against either GPU. */
        const bool is_unmeasured_pair = finding->device_count > 1 && finding->exit_code == EXIT_INCONCLUSIVE;
        if (finding_names(finding, gpu) && finding_is_about(finding, subjects) && !is_unmeasured_pair) {
            gravest = MAX(gravest, finding->severity);
        }
    }
    return gravest;
}

Severity report_nic_severity(const Report *report, const Nic *nic) {
    Severity gravest = SEVERITY_NOTE;
    FOR_EACH(finding, report->findings, report->finding_count) {
        gravest = strcmp(finding->nic, nic->id) == 0 ? MAX(gravest, finding->severity) : gravest;
    }
    return gravest;
}

ExitCode report_exit_code_of(const Report *report, const Finding *finding) {
    const bool only_fails_check =
        finding->code == FINDING_UNKNOWN || finding_kinds[finding->code].only_fails_check;
    return only_fails_check && !report->is_check ? EXIT_OK : finding->exit_code;
}

ExitCode report_exit_code(const Report *report) {
    static const int gravity[] = {
        [EXIT_INCONCLUSIVE] = 1, [EXIT_FAULT] = 2, [EXIT_BROKEN] = 3, [EXIT_CORRUPT] = 4};
    ExitCode gravest = EXIT_OK;
    FOR_EACH(finding, report->findings, report->finding_count) {
        const ExitCode code = report_exit_code_of(report, finding);
        gravest = gravity[code] > gravity[gravest] ? code : gravest;
    }
    return gravest;
}

Verdict report_verdict(const Report *report) {
    Severity worst = SEVERITY_NOTE;
    FOR_EACH(finding, report->findings, report->finding_count) {
        worst = MAX(worst, finding->severity);
    }
    return worst == SEVERITY_FAIL                          ? VERDICT_FAIL
           : report_exit_code(report) == EXIT_INCONCLUSIVE ? VERDICT_INCONCLUSIVE
           : worst == SEVERITY_WARN                        ? VERDICT_WARN
                                                           : VERDICT_PASS;
}

Telemetry *report_telemetry(const Report *report, Endpoint gpu) {
    FOR_EACH(telemetry, report->telemetry, report->telemetry_count) {
        if (same_endpoint(telemetry->device, gpu)) {
            return telemetry;
        }
    }
    return NULL;
}
