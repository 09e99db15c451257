/* The commands that make one report, from this machine or from a file. */
#include "bench/benchmarks.h"
#include "cli/commands.h"
#include "health/judge.h"
#include "import/import.h"
#include "os/system.h"
#include "render/page.h"
#include "runner/session.h"

#include <math.h>

/* Within the minute that schedulers commonly allow a health check. */
#define CHECK_DEADLINE_SECONDS 45

/* Often enough to look smooth, and too seldom to disturb a measurement. */
#define REDRAW_SECONDS 0.08
#define BAR_COLUMNS 24
#define ERASE_LINE "\r\033[K"

/* The progress bar on a terminal. */
typedef struct {
    uint32_t columns; /* 0 where there is no terminal */
    bool utf8;
    bool needs_reader; /* there is no --output, so the run stops if standard output is closed */
    double last_drawn;
    double done;
} Progress;

static bool tick(void *context, double done, const char *activity) {
    Progress *const progress = context;
    if (progress->needs_reader && os_output_is_abandoned()) {
        return false;
    }
    const double now = os_now();
    if (progress->columns > BAR_COLUMNS + 10 && now - progress->last_drawn >= REDRAW_SECONDS) {
        progress->last_drawn = now;
        progress->done = MAX(progress->done, done);
        const Page page = {.options = {.utf8 = progress->utf8}};
        char line[512]; /* written in one piece, since fprintf may write byte by byte and flicker */
        TEXT_SET(line, ERASE_LINE "[%s] %3.0f%% %.*s", page_bar(&page, progress->done, BAR_COLUMNS).text,
                 100 * progress->done, (int)(progress->columns - BAR_COLUMNS - 9), activity);
        fputs(line, stderr);
    }
    return true;
}

static void forward_log(const char *text, size_t length) {
    fwrite(text, 1, length, stderr);
}

static void measure(const Options *options, Report *report) {
    const RunRequest *const request = &options->request;
    report->has_request = request->command == RUN_CHECK;
    record_merge(&check_request_fields, &report->request, &options->expectations);
    for (Api api = 0; api < API_COUNT; api++) {
        report->sources[api].required = (request->apis & BIT(api)) != 0;
    }
    os_catch_interrupts();
    Progress progress = {.columns = os_terminal_width(CONSOLE_ERROR),
                         .utf8 = os_locale_is_utf8(),
                         .needs_reader = options->outputs.count == 0};
    const RunLimits limits = {options->timeout, options->started + options->deadline, forward_log, tick,
                              &progress};
    Session session;
    const uint32_t passive_sources = BIT(SOURCE_NVML) | BIT(SOURCE_SYSTEM);
    session_open(&session, report, report->request.passive ? passive_sources : benchmarks_sources(request),
                 limits);
    session_run(&session, request, judge);
    session_close(&session);
    if (progress.last_drawn > 0) {
        fputs(ERASE_LINE, stderr);
    }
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
    /* A passive check uses no API. Options about them are let be, so that one set serves both kinds. */
    if (options->expectations.passive) {
        bounded.request = (RunRequest){.command = RUN_CHECK,
                                       .devices = request->devices,
                                       .vulkan_group = NO_GROUP,
                                       .dxgi_adapter = NO_GROUP};
    }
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
    if (options->expectations.passive) {
        return usage_error("--passive is about this machine, and cannot be given with a file");
    }
    if (!selects_everything(&options->request, &error) || !outputs_check(options, true, &error) ||
        !read_report(options->input, report, &error)) {
        return usage_error("%s", error.text);
    }
    /* Any expectation on the command line replaces the whole saved request. --require and --ignore alone
     * replace only their own lists. */
    CheckRequest given = options->expectations;
    given.passive = report->request.passive;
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
