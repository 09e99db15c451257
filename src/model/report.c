#include "model/report.h"

#include "version.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

const char *source_name(Source source) {
    return source < API_COUNT ? api_names[source] : source == SOURCE_NVML ? "nvml" : "sensors";
}

const char *source_title(Source source) {
    return source < API_COUNT ? api_titles[source] : source == SOURCE_NVML ? "NVML" : "hwmon";
}

TransferDetails transfer_details_blank(void) {
    return (TransferDetails){
        .source_type = NO_MEMORY_TYPE, .destination_type = NO_MEMORY_TYPE, .landed_node = NO_NODE};
}

const char *cause_status(Cause cause) {
    switch (cause) {
    case CAUSE_NONE:
        return "ok";
    case CAUSE_CORRUPT:
        return "corrupt";
    case CAUSE_HUNG:
        return "hung";
    case CAUSE_CRASHED:
    case CAUSE_FAILED:
        return "failed";
    default:
        return "skipped";
    }
}

void result_fail(Result *result, const Error *error) {
    if (result_is_ok(result)) {
        result->cause = error->cause;
        result->error_code = error->code;
        result->reason = text_copy(error->text);
    }
}

void report_init(Report *report, const char *command) {
    *report = (Report){.version = BUSMETER_VERSION, .host = json_object()};
    TEXT_SET(report->command, "%s", command);
    const time_t now = time(NULL);
    strftime(report->started, sizeof report->started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
}

void report_free(Report *report) {
    for (size_t i = 0; i < report->device_count; i++) {
        json_decref(report->devices[i].details);
    }
    for (size_t i = 0; i < report->result_count; i++) {
        free(report->results[i].reason);
        free(report->results[i].samples);
    }
    for (size_t i = 0; i < report->sweep_count; i++) {
        free(report->sweeps[i].results);
    }
    for (size_t i = 0; i < report->reading_count; i++) {
        reading_free(&report->readings[i]);
    }
    json_decref(report->host);
    json_decref(report->comparison);
    free(report->readings);
    free(report->devices);
    free(report->results);
    free(report->sweeps);
    free(report->crossovers);
    free(report->findings);
}

void report_add_finding(Report *report, FindingCode code, End first, End second, const char *format, ...) {
    Finding *const finding = APPEND(report->findings, report->finding_count);
    finding->code = code;
    if (first != HOST) {
        finding->devices[finding->device_count++] = first;
    }
    if (second != HOST && second != first) {
        finding->devices[finding->device_count++] = second;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->message, sizeof finding->message, format, arguments);
    va_end(arguments);
}

size_t report_node_count(const Report *report) {
    return json_array_size(json_object_get(report->host, "numa_nodes"));
}

ExitCode report_exit_code_of(const Report *report, const Finding *finding) {
    const FindingKind *const kind = &finding_kinds[finding->code];
    return kind->only_fails_check && !report->is_check ? EXIT_OK : kind->exit_code;
}

ExitCode report_exit_code(const Report *report) {
    static const ExitCode gravest_first[] = {EXIT_CORRUPT, EXIT_BROKEN, EXIT_FAULT, EXIT_INCONCLUSIVE};
    for (size_t rank = 0; rank < COUNT_OF(gravest_first); rank++) {
        for (size_t i = 0; i < report->finding_count; i++) {
            if (report_exit_code_of(report, &report->findings[i]) == gravest_first[rank]) {
                return gravest_first[rank];
            }
        }
    }
    return EXIT_OK;
}

const char *report_verdict(const Report *report) {
    Severity worst = SEVERITY_NOTE;
    for (size_t i = 0; i < report->finding_count; i++) {
        worst = MAX(worst, finding_kinds[report->findings[i].code].severity);
    }
    if (worst == SEVERITY_FAIL) {
        return "fail";
    }
    if (report_exit_code(report) == EXIT_INCONCLUSIVE) {
        return "inconclusive";
    }
    return worst == SEVERITY_WARN ? "warn" : "pass";
}
