/* The commands that make one report, from this machine or from a file. */
#include "bench/benchmarks.h"
#include "cli/commands.h"
#include "cli/launcher.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "health/judge.h"
#include "import/import.h"
#include "os/system.h"
#include "runner/session.h"

#include <math.h>

/* Within the minute that schedulers commonly allow a health check. */
#define CHECK_DEADLINE_SECONDS 45

static void measure(const Options *options, Report *report) {
    const RunRequest *const request = &options->request;
    report->has_request = request->command == RUN_CHECK;
    report->request = options->expectations;
    for (Api api = 0; api < API_COUNT; api++) {
        report->sources[api].required = (request->apis & BIT(api)) != 0;
    }
    os_catch_interrupts();
    Progress progress;
    Session session;
    session_open(&session, report, benchmarks_sources(request), progress_begin(&progress, options));
    session_run(&session, request, judge);
    session_close(&session);
    progress_end(&progress);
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
    measure(options, report);
    judge(report);
    return outputs_write(options, report);
}

static ExitCode check_machine(const Options *options, Report *report) {
    const RunRequest *const request = &options->request;
    if ((request_apis(request) & ~BIT(API_CPU)) == 0 || !selectors_allow_a_gpu(&request->devices)) {
        return usage_error("check is about GPUs, and these options leave none");
    }
    Options bounded = *options;
    bounded.deadline = isinf(options->deadline) ? CHECK_DEADLINE_SECONDS : options->deadline;
    return run_on_machine(&bounded, report);
}

static bool selects_everything(const RunRequest *request, Error *error) {
    return (request->apis == 0 && request->excluded_apis == 0 && request->devices.count == 0 &&
            request->routes == 0 && request->vulkan_group == NO_GROUP && request->dxgi_adapter == NO_GROUP) ||
           FAIL(error, CAUSE_INVALID,
                "a saved output is judged whole: APIs, devices and routes cannot be chosen");
}

static ExitCode check_file(const Options *options, Report *report) {
    Error error;
    if (!selects_everything(&options->request, &error) || !outputs_check(options, true, &error) ||
        !read_report(options->input, report, &error)) {
        return usage_error("%s", error.text);
    }
    /* Any expectation on the command line replaces the whole saved request. A report from 0.1.0 must not
     * gain an empty request, which would clear the findings that came from its unsaved expectations. */
    if (!check_request_is_empty(&options->expectations) || report->saved == NULL) {
        report->has_request = true;
        report->request = options->expectations;
    }
    judge(report);
    return outputs_write(options, report);
}

ExitCode run_check(const Options *options, Report *report) {
    return options->input != NULL ? check_file(options, report) : check_machine(options, report);
}

ExitCode run_report(const Options *options, Report *report) {
    if (options->input == NULL) {
        return usage_error("report needs a FILE, or - for standard input");
    }
    report_set_command(report, ""); /* so that it takes the saved command */
    Error error;
    if (!read_report(options->input, report, &error) ||
        !outputs_check(options, !report->describes_only, &error)) {
        return usage_error("%s", error.text);
    }
    /* Another tool's output gets the verdict that check would give it. */
    if (report->command[0] == '\0') {
        report_set_command(report, "check");
    }
    judge(report);
    return outputs_write_whole(options, report);
}
