#include "cli/commands.h"

#include "cli/as.h"
#include "cli/explain.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/serve.h"
#include "judge/judge.h"
#include "os/system.h"
#include "plan/paths.h"
#include "read/read.h"
#include "run/checkup.h"
#include "run/errands.h"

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
    const Wishes *const wishes = &options->wishes;
    Error error;
    if (!wishes_make_sense(wishes, &error) || !outputs_check(options, !report->describes_only, &error)) {
        report_free(report);
        return complain(&error);
    }
    os_catch_interrupts();
    for (Api api = 0; api < API_COUNT; api++) {
        report->sources[api].required = (wishes->apis & BIT(api)) != 0;
    }
    Progress progress;
    Session session;
    session_open(&session, report, sources, progress_begin(&progress, options));
    wishes_select_devices(wishes, report);
    if (work != NULL) {
        work(&session, options);
    }
    session_close(&session);
    progress_end(&progress);
    return conclude(options, report);
}

static void measure_wishes(Session *session, const Options *options) {
    Plan plan = {.report = session->report, .shape = &session->shape};
    plan_wishes(&plan, &options->wishes);
    session_measure(session, &plan);
    plan_free(&plan);
    wishes_report_unmet(&options->wishes, session->report);
}

static ExitCode run_bandwidth(const Options *options) {
    Report report;
    report_init(&report, "bandwidth");
    return run_session(options, &report, wishes_apis(&options->wishes), measure_wishes);
}

static ExitCode run_info(const Options *options) {
    Report report;
    report_init(&report, "info");
    report.describes_only = true;
    return run_session(options, &report, wishes_apis(&options->wishes) | BIT(SOURCE_SENSORS), NULL);
}

static void check_machine(Session *session, const Options *options) {
    session_check(session, &options->expectations, options->wishes.routes == BIT(ROUTE_STAGED));
}

static bool suits_check(const Options *options, Error *error) {
    const Wishes *const wishes = &options->wishes;
    if (options->input == NULL) {
        return ((wishes_apis(wishes) & ~BIT(API_CPU)) != 0 && selectors_allow_a_gpu(&wishes->devices)) ||
               FAIL(error, CAUSE_INVALID, "check is about GPUs, and these options leave none");
    }
    return (wishes->apis == 0 && wishes->excluded_apis == 0 && wishes->devices.count == 0 &&
            wishes->routes == 0 && wishes->vulkan_group == NOT_LISTED &&
            wishes->dxgi_adapter == NOT_LISTED) ||
           FAIL(error, CAUSE_INVALID,
                "a saved output is judged whole: APIs, devices and routes cannot be chosen");
}

static ExitCode run_check(const Options *options) {
    Report report;
    report_init(&report, "check");
    report.is_check = true;
    Error error;
    if (!suits_check(options, &error) ||
        (options->input != NULL &&
         !(outputs_check(options, true, &error) && read_report(options->input, &report, &error)))) {
        report_free(&report);
        return complain(&error);
    }
    if (options->input != NULL) {
        return conclude(options, &report);
    }
    Options bounded = *options;
    bounded.deadline = isinf(options->deadline) ? CHECK_DEADLINE_SECONDS : options->deadline;
    /* D3D12 has no shader to judge GPU memory by, so it checks only when asked to. */
    const bool wants_d3d12 = options->wishes.apis != 0 || options->wishes.dxgi_adapter != NOT_LISTED ||
                             options->wishes.excluded_apis == (BIT(API_CUDA) | BIT(API_VULKAN));
    const uint32_t unwanted = BIT(API_CPU) | (wants_d3d12 ? 0 : BIT(API_D3D12));
    return run_session(&bounded, &report, wishes_apis(&options->wishes) & ~unwanted, check_machine);
}

static void climb_ladder(Session *session, const Options *options) {
    Errands errands = {.report = session->report};
    plan_ladder(&errands, &session->shape, &options->ladder, options->wishes.devices.count > 0);
    session_run_errands(session, &errands);
    ladder_conclude(&options->ladder, session->report);
}

static ExitCode run_latency(const Options *options) {
    const bool wants_gpus = ladder_wants_gpus(&options->ladder);
    Error error;
    if (!ladder_makes_sense(&options->ladder, &error) ||
        !(wants_gpus || options->wishes.devices.count == 0 ||
          FAIL(&error, CAUSE_INVALID, "--only leaves out every row that --device is for"))) {
        return complain(&error);
    }
    Report report;
    report_init(&report, "latency");
    const uint32_t sources = BIT(API_CPU) | (wants_gpus ? BIT(API_CUDA) : 0);
    return run_session(options, &report, sources & wishes_apis(&options->wishes), climb_ladder);
}

static void take_sums(Session *session, const Options *options) {
    Errands errands = {.report = session->report};
    plan_sums(&errands, &options->sums, HOST);
    session_run_errands(session, &errands);
    /* An upload needs the memory that the CPU's vectors hold. */
    remote_close(&session->remotes[API_CPU]);
    End gpus[DEVICE_MAX];
    const size_t count = errands_choose_gpus(session->report, options->wishes.devices.count > 0, gpus);
    for (size_t i = 0; i < count; i++) {
        plan_sums(&errands, &options->sums, gpus[i]);
    }
    if (count == 0) {
        plan_skipped_sums(&errands, &options->sums);
    }
    session_run_errands(session, &errands);
    sums_conclude(&options->sums, session->report);
}

static ExitCode run_sum(const Options *options) {
    Error error;
    if (!sums_make_sense(&options->sums, &error)) {
        return complain(&error);
    }
    Report report;
    report_init(&report, "sum");
    return run_session(options, &report, (BIT(API_CPU) | BIT(API_CUDA)) & wishes_apis(&options->wishes),
                       take_sums);
}

const Command command_table[] = {
    {"bandwidth", "measure how fast data moves between the host and each GPU, and among GPUs", FOR_BANDWIDTH,
     run_bandwidth,
     "  busmeter                                  every path, through every API\n"
     "  busmeter --api cuda --from host --to 0    one path\n"
     "  busmeter --size 4KiB..1GiB --device 0     how the rate grows with size\n"
     "  busmeter --traffic duplex,all             copies that run together\n"
     "  busmeter --output 'results/%h.json'       also save the report\n",
     NULL, "[OPTION]..."},
    {"check", "say whether this machine, or the one behind a saved output, is healthy, and if not, why",
     FOR_CHECK, run_check,
     "  busmeter check                          this machine\n"
     "  busmeter check --expect-gpus 8          and fail if a GPU is missing\n"
     "  busmeter check --min host-to-gpu=48     and hold it to a floor\n"
     "  busmeter check nvbandwidth.log          a saved report or another tool's log\n"
     "  ./bandwidthTest | busmeter check -      the same from standard input\n",
     NULL, "[FILE] [OPTION]..."},
    {"latency", "measure the latency ladder, from the L1 cache to storage, the network and the GPU",
     FOR_LATENCY, run_latency,
     "  busmeter latency                         the whole ladder\n"
     "  busmeter latency --only l1,l2,memory     some rows, and a group\n"
     "  busmeter latency --dir /scratch          the storage there\n"
     "  busmeter latency --server node2:7337     the network to busmeter serve\n"
     "  busmeter latency --only curve,gpu-curve  latency against working set\n",
     NULL, "[OPTION]..."},
    {"serve", "echo for busmeter latency --server on another host, until interrupted", FOR_SERVE, run_serve,
     "  busmeter serve                          for this host only, on port 7337\n"
     "  busmeter serve --listen 0.0.0.0:7337    for any host that can reach it\n"
     "  busmeter serve --listen 0               on a free port, which it prints\n",
     NULL, "[OPTION]..."},
    {"sum", "time a vector sum on the CPU and the GPU, and find when the GPU is worth the trip", FOR_SUM,
     run_sum,
     "  busmeter sum                              every method, 1e3 to 1e9 floats\n"
     "  busmeter sum --type i32 --elements 1e8    one length of integers\n"
     "  busmeter sum --experiment launch          a heat map of launch shapes\n"
     "  busmeter sum --experiment crossover       where the GPU wins, in finer steps\n",
     NULL, "[OPTION]..."},
    {"explain", "say what an exit code, a finding or a CUDA error means, and what to do", 0, NULL,
     "  busmeter explain pcie-width    a finding\n"
     "  busmeter explain 802           a CUDA error\n"
     "  busmeter explain               all of them\n",
     run_explain, "[CODE]"},
    {"info", "describe the GPUs, their links and the host, without measuring", FOR_INFO, run_info,
     "  busmeter info                  everything\n"
     "  busmeter info --device gpu2    one GPU in detail\n"
     "  busmeter info --format json    the same for a script\n",
     NULL, "[OPTION]..."},
    {"as",
     "stand in for bandwidthTest, deviceQuery, nvbandwidth, p2pBandwidthLatencyTest or "
     "gpu_bandwidth_bonanza, with that tool's options and output",
     0, NULL,
     "  busmeter as nvbandwidth -t 0 1     run one of them\n"
     "  busmeter as bandwidthTest --help   its options\n"
     "  busmeter as --install ~/bin        make a link for each, to call by name\n",
     run_as, "TOOL [ARGUMENT]... | --install DIRECTORY"},
};

const size_t command_count = COUNT_OF(command_table);
