/* The report: all that passes from measuring or importing to judging and rendering. */
#pragma once

#include "model/analysis.h"
#include "model/check_request.h"
#include "model/collective_job.h"
#include "model/comparison.h"
#include "model/device.h"
#include "model/finding.h"
#include "model/host.h"
#include "model/kernel_log.h"
#include "model/latency_result.h"
#include "model/nic.h"
#include "model/telemetry.h"
#include "model/tool_output.h"

#define REPORT_FORMAT_VERSION 1
/* Several times the largest plan, and few enough to judge at once. */
#define RESULTS_MAX 200000

/* How the start of one source's driver went. */
typedef struct {
    bool tried;
    bool required; /* the user named it */
    const char *version;
    Cause cause;
    const char *reason;
    int64_t error_code;
} SourceState;

extern const FieldTable source_state_fields;

void source_fail(SourceState *state, const Error *error);

typedef struct {
    TransferResult *first, *last;
} PathResults;

typedef struct {
    const char *command;
    const char *version; /* of the busmeter that measured */
    const char *origin;  /* the tools whose output this was imported from; empty where busmeter measured */
    char started[24];
    bool is_check;       /* a verdict is wanted, so faults and doubts reach the exit code */
    bool describes_only; /* nothing was to be measured */
    bool has_request;    /* false for other commands, and for a check that 0.1.0 saved */
    CheckRequest request;

    /* What was seen and measured. */
    HostInfo host;
    SourceState sources[SOURCE_COUNT];
    Device *devices;
    size_t device_count;
    Nic *nics;
    size_t nic_count;
    FactState nics_state;
    KernelLog kernel_log;
    double watched_seconds; /* between the first and the last reading of the counters */
    Result **results;       /* a result never moves, so pointers to it last as long as the report */
    size_t result_count;
    PathResults *paths[1 + DEVICE_MAX]; /* the index behind FOR_EACH_ON_PATH */
    Telemetry *telemetry;
    size_t telemetry_count;
    double burn_offset_seconds; /* when the burn began, on the telemetry's clock */
    CollectiveJob job;
    Citation *citations;
    size_t citation_count;
    ToolMessage *tool_messages;
    size_t tool_message_count;

    /* What is concluded. */
    Symmetry *symmetries;
    size_t symmetry_count;
    Sweep *sweeps;
    size_t sweep_count;
    Crossover *crossovers;
    size_t crossover_count;
    Contest *contests;
    size_t contest_count;
    CheckRecord *checks;
    size_t check_count;
    Finding *findings;
    size_t finding_count;
    Comparison comparison; /* from `compare`, whose findings concern other reports' devices */

    /* For a report that was read from a file. */
    json_t *saved;           /* the document, with any keys that a later version added; otherwise NULL */
    json_t *unknown_sources; /* the entries of "drivers" that a later version added, or NULL */
    Verdict saved_verdict;   /* or VERDICT_COUNT */
} Report;

/* The command may be empty, for a report that is about to be read. */
void report_init(Report *report, const char *command);
/* Also sets is_check and describes_only, as suits the command. */
void report_set_command(Report *report, const char *command);
void report_free(Report *report);

static inline bool report_is_comparison(const Report *report) {
    return report->comparison.mode != COMPARISON_NONE;
}

/* Whether each finding says which host it is about, if any. */
static inline bool report_spans_hosts(const Report *report) {
    return report_is_comparison(report) || job_spans_hosts(&report->job);
}

static inline bool report_is_imported(const Report *report) {
    return report->origin[0] != '\0';
}

/* The endpoint must be one of the report's GPUs. */
static inline Device *report_device(const Report *report, Endpoint gpu) {
    return &report->devices[gpu.index];
}

#define FOR_EACH_DEVICE(device, report) FOR_EACH(device, (report)->devices, (report)->device_count)

/* NULL if the GPU has none. */
Telemetry *report_telemetry(const Report *report, Endpoint gpu);

/* Adds a blank device with its id set. There must be fewer than DEVICE_MAX. */
Device *report_add_device(Report *report);

/* Takes over what result_new gave, and returns it. A transfer must have its path set. */
void *report_add_result(Report *report, void *result);
TransferResult *report_add_transfer(Report *report, const Path *path);

/* Loops over the results of one kind. `as_kind` is as_transfer, as_latency or the like. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_EACH_RESULT(name, report, as_kind)                                                               \
    for (size_t name##_index = 0, name##_once = 1; name##_once; name##_once = 0)                             \
        for (__typeof__(as_kind(NULL)) name = NULL; name##_index < (report)->result_count; name##_index++)   \
            if (((name) = as_kind((report)->results[name##_index])) == NULL) {                               \
            } else
/* NOLINTEND(bugprone-macro-parentheses) */

/* Loops over the transfers from one endpoint to another, in the report's order, without a search. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_EACH_ON_PATH(transfer, report, from, to)                                                         \
    for (TransferResult *transfer = report_first_on_path(report, from, to); transfer != NULL;                \
         transfer = transfer->next_on_path)
/* NOLINTEND(bugprone-macro-parentheses) */
TransferResult *report_first_on_path(const Report *report, Endpoint from, Endpoint to);

/* `first` and `second` are the GPUs concerned; anything else stands for none. The pointer lasts until the
 * next finding is added. */
Finding *report_add_finding(Report *report, FindingCode code, Endpoint first, Endpoint second,
                            const char *format, ...) PRINTF_LIKE(5);
/* Gravest first, then in the order of finding_kinds, and otherwise as they were added. */
void report_sort_findings(Report *report);
/* Empties the symmetries, sweeps, crossovers, contests and checks. */
void report_clear_analysis(Report *report);

/* The gravest finding on those subjects that names the GPU; a note if there is none. */
Severity report_severity_of(const Report *report, Endpoint gpu, uint32_t subjects);
Severity report_nic_severity(const Report *report, const Nic *nic);
ExitCode report_exit_code_of(const Report *report, const Finding *finding);
ExitCode report_exit_code(const Report *report);
Verdict report_verdict(const Report *report);
