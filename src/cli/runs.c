/* The commands that make one report, from this machine or from a file. */
#include "bench/benchmarks.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cluster/collectives.h"
#include "health/judge.h"
#include "import/import.h"
#include "os/system.h"
#include "runner/session.h"

#include <math.h>

/* Within the minute that schedulers commonly allow a health check. */
#define CHECK_DEADLINE_SECONDS 45
/* A burn does not count the time in which it was held up. */
#define BURN_DEADLINE_FACTOR 1.05
#define LEAST_BURN_SECONDS 1

static void measure(const Options *options, Report *report) {
    const RunRequest *const request = &options->request;
    report->has_request = request->command == RUN_CHECK;
    record_merge(&check_request_fields, &report->request, &options->expectations);
    for (Api api = 0; api < API_COUNT; api++) {
        report->sources[api].required = (request->apis & BIT(api)) != 0;
    }
    os_catch_interrupts();
    Progress progress;
    const RunLimits limits = progress_start(&progress, options);
    Session session;
    const uint32_t passive_sources = BIT(SOURCE_NVML) | BIT(SOURCE_SYSTEM);
    session_open(&session, report, report->request.passive ? passive_sources : benchmarks_sources(request),
                 benchmarks_use_one_lane(request), limits);
    session_run(&session, request, judge);
    if (report->request.collectives || report->request.burn_seconds > 0) {
        check_collectives(&session, request, limits, options_nccl(options));
    }
    session_close(&session);
    progress_end(&progress);
}

/* Schedulers and shell loops hand their own input on, so it is left unread and is no error. Returns whether
 * anything was said. */
static bool note_ignored_input(const Options *options) {
    const bool is_ignored = options->request.command == RUN_CHECK && os_input_has_data();
    if (is_ignored) {
        fputs(
            "busmeter: standard input is ignored and this machine is checked; 'busmeter check -' reads it\n",
            stderr);
    }
    return is_ignored;
}

ExitCode run_on_machine(const Options *options, Report *report) {
    Error error;
    ExitCode code = EXIT_OK;
    if (!benchmarks_check_request(&options->request, &error) ||
        !outputs_check(options, options->request.command != RUN_INFO, &error)) {
        return usage_error("%s", error.text);
    }
    if (launcher_skips_task(options, &code)) {
        return code;
    }
    const bool has_noted = note_ignored_input(options);
    measure(options, report);
    if (!has_noted) {
        note_ignored_input(options); /* a pipe's writer may have been slower to start */
    }
    judge(report);
    return outputs_write(options, report);
}

static ExitCode check_machine(const Options *options, Report *report) {
    const RunRequest *const request = &options->request;
    if ((request_apis(request) & ~BIT(API_CPU)) == 0 || !selectors_allow_a_gpu(&request->devices)) {
        return usage_error("check is about GPUs, and these options leave none");
    }
    Options bounded = *options;
    /* A passive check uses no API. Options about them are let be, so that one set serves both kinds. */
    if (options->expectations.passive) {
        bounded.request = (RunRequest){.command = RUN_CHECK,
                                       .devices = request->devices,
                                       .vulkan_group = NO_GROUP,
                                       .dxgi_adapter = NO_GROUP};
    }
    const double burn = fmax(options->expectations.burn_seconds, 0);
    if (burn > 0 && (options->expectations.passive || burn < LEAST_BURN_SECONDS)) {
        return usage_error(options->expectations.passive
                               ? "--passive puts no load on a GPU, so it cannot go with --burn"
                               : "--burn needs at least a second; a bare number is seconds");
    }
    if (options->expectations.collectives && options->expectations.passive) {
        return usage_error("--passive puts no load on a GPU, so it cannot go with --collectives");
    }
    const double more = burn * BURN_DEADLINE_FACTOR +
                        (burn > 0 || options->expectations.collectives ? COLLECTIVE_TIMEOUT_SECONDS : 0);
    bounded.deadline = isinf(options->deadline) ? CHECK_DEADLINE_SECONDS + more : options->deadline;
    return run_on_machine(&bounded, report);
}

static bool selects_everything(const RunRequest *request, Error *error) {
    return (request->apis == 0 && request->excluded_apis == 0 && request->devices.count == 0 &&
            request->routes == 0 && request->vulkan_group == NO_GROUP && request->dxgi_adapter == NO_GROUP) ||
           FAIL(error, CAUSE_INVALID,
                "a saved output is judged whole: APIs, devices and routes cannot be chosen");
}

static bool read_inputs(const Options *options, Report *report, Error *error) {
    TextList paths = {0};
    bool ok = list_inputs(&options->inputs, &paths, error);
    FOR_EACH(path, paths.items, paths.count) {
        ok = ok && outputs_spare(options, *path, error);
    }
    ok = ok && read_reports(&paths, report, error);
    text_list_free(&paths);
    return ok;
}

static ExitCode check_file(const Options *options, Report *report) {
    Error error;
    if (options->expectations.passive || options->expectations.burn_seconds > 0 ||
        options->expectations.collectives) {
        return usage_error("--%s is about this machine, and cannot be given with a file",
                           options->expectations.passive       ? "passive"
                           : options->expectations.collectives ? "collectives"
                                                               : "burn");
    }
    if (!selects_everything(&options->request, &error) || !outputs_check(options, true, &error) ||
        !read_inputs(options, report, &error)) {
        return usage_error("%s", error.text);
    }
    /* Any expectation on the command line replaces the whole saved request. --require and --ignore alone
     * replace only their own lists. */
    CheckRequest given = options->expectations;
    given.passive = report->request.passive;
    given.collectives = report->request.collectives;
    given.burn_seconds = report->request.burn_seconds;
    if (check_request_expects_nothing(&given)) {
        given.link = report->request.link; /* a merge writes even an unknown width */
    } else {
        record_free(&check_request_fields, &report->request);
        record_init(&check_request_fields, &report->request);
    }
    record_merge(&check_request_fields, &report->request, &given);
    report->has_request |= report->saved == NULL || !check_request_expects_nothing(&report->request) ||
                           report->request.required_count + report->request.ignored_count > 0;
    judge(report);
    return outputs_write(options, report);
}

ExitCode run_check(const Options *options, Report *report) {
    return options->inputs.count > 0 ? check_file(options, report) : check_machine(options, report);
}

ExitCode run_report(const Options *options, Report *report) {
    if (options->inputs.count == 0) {
        return usage_error("report needs a FILE, or - for standard input");
    }
    report_set_command(report, ""); /* so that it takes the saved command */
    Error error;
    if (!read_inputs(options, report, &error) || !outputs_check(options, !report->describes_only, &error)) {
        return usage_error("%s", error.text);
    }
    /* Another tool's output gets the verdict that check would give it. */
    if (report->command[0] == '\0') {
        report_set_command(report, "check");
    }
    judge(report);
    return outputs_write_whole(options, report);
}
