#include "cli/runs.h"

#include "bench/transfer/paths.h"
#include "cli/launcher.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "health/judge.h"
#include "import/import.h"
#include "os/system.h"
#include "runner/errands.h"
#include "runner/retry.h"

#include <math.h>

/* Within the minute that schedulers commonly allow a health check. */
#define CHECK_DEADLINE_SECONDS 45

static ExitCode conclude(const Options *options, Report *report) {
    judge(report, &options->expectations);
    const ExitCode code = outputs_write(options, report);
    report_free(report);
    return code;
}

/* Finds the devices, lets `work` loose on them, and writes the report, which it frees. */
static ExitCode run_session(const Options *options, Report *report, uint32_t sources,
                            void (*work)(Session *, const Options *)) {
    const RunRequest *const request = &options->request;
    Error error;
    if (!request_make_sense(request, &error) || !outputs_check(options, !report->describes_only, &error)) {
        report_free(report);
        return print_error(&error);
    }
    ExitCode code = EXIT_OK;
    if (launcher_skips_task(options, &code)) {
        report_free(report);
        return code;
    }
    os_catch_interrupts();
    for (Api api = 0; api < API_COUNT; api++) {
        report->sources[api].required = (request->apis & BIT(api)) != 0;
    }
    Progress progress;
    Session session;
    session_open(&session, report, sources, progress_begin(&progress, options));
    request_select_devices(request, report);
    if (work != NULL) {
        work(&session, options);
    }
    session_close(&session);
    progress_end(&progress);
    return conclude(options, report);
}

static void measure_wishes(Session *session, const Options *options) {
    Plan plan = {.report = session->report, .shape = &session->shape};
    plan_wishes(&plan, &options->request);
    session_measure(session, &plan);
    plan_free(&plan);
    request_report_unmet(&options->request, session->report);
}

ExitCode run_bandwidth(const Options *options) {
    Report report;
    report_init(&report, "bandwidth");
    return run_session(options, &report, request_apis(&options->request), measure_wishes);
}

ExitCode run_info(const Options *options) {
    Report report;
    report_init(&report, "info");
    report.describes_only = true;
    return run_session(options, &report, request_apis(&options->request) | BIT(SOURCE_SENSORS), NULL);
}

static void check_machine(Session *session, const Options *options) {
    session_check(session, &options->expectations, options->request.routes == BIT(ROUTE_STAGED));
}

static bool suits_check(const Options *options, Error *error) {
    const RunRequest *const request = &options->request;
    if (options->input == NULL) {
        return ((request_apis(request) & ~BIT(API_CPU)) != 0 && selectors_allow_a_gpu(&request->devices)) ||
               FAIL(error, CAUSE_INVALID, "check is about GPUs, and these options leave none");
    }
    return (request->apis == 0 && request->excluded_apis == 0 && request->devices.count == 0 &&
            request->routes == 0 && request->vulkan_group == NOT_LISTED &&
            request->dxgi_adapter == NOT_LISTED) ||
           FAIL(error, CAUSE_INVALID,
                "a saved output is judged whole: APIs, devices and routes cannot be chosen");
}

ExitCode run_check(const Options *options) {
    Report report;
    report_init(&report, "check");
    report.is_check = true;
    Error error;
    if (!suits_check(options, &error) ||
        (options->input != NULL &&
         !(outputs_check(options, true, &error) && read_report(options->input, &report, &error)))) {
        report_free(&report);
        return print_error(&error);
    }
    if (options->input != NULL) {
        return conclude(options, &report);
    }
    Options bounded = *options;
    bounded.deadline = isinf(options->deadline) ? CHECK_DEADLINE_SECONDS : options->deadline;
    /* D3D12 has no shader to judge GPU memory by, so it checks only when asked to. */
    const bool wants_d3d12 = options->request.apis != 0 || options->request.dxgi_adapter != NOT_LISTED ||
                             options->request.excluded_apis == (BIT(API_CUDA) | BIT(API_VULKAN));
    const uint32_t unwanted = BIT(API_CPU) | (wants_d3d12 ? 0 : BIT(API_D3D12));
    return run_session(&bounded, &report, request_apis(&options->request) & ~unwanted, check_machine);
}

static void climb_ladder(Session *session, const Options *options) {
    Errands errands = {.report = session->report};
    plan_ladder(&errands, &session->shape, &options->ladder, options->request.devices.count > 0);
    session_run_errands(session, &errands);
    ladder_conclude(&options->ladder, session->report);
}

ExitCode run_latency(const Options *options) {
    const bool wants_gpus = ladder_wants_gpus(&options->ladder);
    Error error;
    if (!ladder_makes_sense(&options->ladder, &error) ||
        !(wants_gpus || options->request.devices.count == 0 ||
          FAIL(&error, CAUSE_INVALID, "--only leaves out every row that --device is for"))) {
        return print_error(&error);
    }
    Report report;
    report_init(&report, "latency");
    const uint32_t sources = BIT(API_CPU) | (wants_gpus ? BIT(API_CUDA) : 0);
    return run_session(options, &report, sources & request_apis(&options->request), climb_ladder);
}

static void take_sums(Session *session, const Options *options) {
    Errands errands = {.report = session->report};
    plan_sums(&errands, &options->sums, HOST);
    session_run_errands(session, &errands);
    /* An upload needs the memory that the CPU's vectors hold. */
    worker_close(&session->workers[API_CPU]);
    End gpus[DEVICE_MAX];
    const size_t count = errands_choose_gpus(session->report, options->request.devices.count > 0, gpus);
    for (size_t i = 0; i < count; i++) {
        plan_sums(&errands, &options->sums, gpus[i]);
    }
    if (count == 0) {
        plan_skipped_sums(&errands, &options->sums);
    }
    session_run_errands(session, &errands);
    sums_conclude(&options->sums, session->report);
}

ExitCode run_sum(const Options *options) {
    Error error;
    if (!sums_make_sense(&options->sums, &error)) {
        return print_error(&error);
    }
    Report report;
    report_init(&report, "sum");
    return run_session(options, &report, (BIT(API_CPU) | BIT(API_CUDA)) & request_apis(&options->request),
                       take_sums);
}

ExitCode run_report(const Options *options) {
    Report report;
    report_init(&report, "");
    Error error;
    if (!(options->input != NULL ||
          FAIL(&error, CAUSE_INVALID, "report needs a FILE, or - for standard input")) ||
        !read_report(options->input, &report, &error) ||
        !outputs_check(options, !report.describes_only, &error)) {
        report_free(&report);
        return print_error(&error);
    }
    /* Another tool's output gets the verdict that check would give it. */
    if (report.command[0] == '\0') {
        TEXT_SET(report.command, "check");
        report.is_check = true;
    }
    judge(&report, NULL);
    Options whole = *options;
    whole.look.whole = true;
    const bool written = outputs_save(&whole, &report);
    const ExitCode code = outputs_print(&whole, &report, written ? EXIT_OK : EXIT_USAGE);
    report_free(&report);
    return code;
}
