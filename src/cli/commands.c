#include "cli/commands.h"

#include "cli/as.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "judge/judge.h"
#include "os/system.h"
#include "plan/paths.h"
#include "run/session.h"

/* Finds the devices, lets `work` loose on them, and writes the report. */
static ExitCode run_session(const Options *options, const char *command, uint32_t more_sources,
                            void (*work)(Session *, const Wishes *)) {
    const Wishes *const wishes = &options->wishes;
    Error error;
    if (!wishes_make_sense(wishes, &error) || !outputs_check(options, work != NULL, &error)) {
        return complain(&error);
    }
    os_catch_interrupts();
    Report report;
    report_init(&report, command);
    report.describes_only = work == NULL;
    for (Api api = 0; api < API_COUNT; api++) {
        report.sources[api].required = (wishes->apis & BIT(api)) != 0;
    }
    Progress progress;
    Session session;
    session_open(&session, &report, wishes_apis(wishes) | more_sources, progress_begin(&progress, options));
    wishes_select_devices(wishes, &report);
    if (work != NULL) {
        work(&session, wishes);
    }
    session_close(&session);
    progress_end(&progress);
    judge(&report);
    const ExitCode code = outputs_write(options, &report);
    report_free(&report);
    return code;
}

static void measure_wishes(Session *session, const Wishes *wishes) {
    Plan plan = {.report = session->report, .shape = &session->shape};
    plan_wishes(&plan, wishes);
    session_measure(session, &plan);
    plan_free(&plan);
}

static ExitCode run_bandwidth(const Options *options) {
    return run_session(options, "bandwidth", 0, measure_wishes);
}

static ExitCode run_info(const Options *options) {
    return run_session(options, "info", BIT(SOURCE_SENSORS), NULL);
}

const Command command_table[] = {
    {"bandwidth", "measure how fast data moves between the host and each GPU, and among GPUs", FOR_BANDWIDTH,
     run_bandwidth,
     "  busmeter                                  every path, through every API\n"
     "  busmeter --api cuda --from host --to 0    one path\n"
     "  busmeter --size 4KiB..1GiB --device 0     how the rate grows with size\n"
     "  busmeter --traffic duplex,all             copies that run together\n"
     "  busmeter --output 'results/%h.json'       also save the report\n",
     NULL},
    {"info", "describe the GPUs, their links and the host, without measuring", FOR_INFO, run_info,
     "  busmeter info                  everything\n"
     "  busmeter info --device gpu2    one GPU in detail\n"
     "  busmeter info --format json    the same for a script\n",
     NULL},
    {"as",
     "stand in for bandwidthTest, deviceQuery, nvbandwidth, p2pBandwidthLatencyTest or "
     "gpu_bandwidth_bonanza, with that tool's options and output",
     0, NULL,
     "  busmeter as nvbandwidth -t 0 1     run one of them\n"
     "  busmeter as bandwidthTest --help   its options\n"
     "  busmeter as --install ~/bin        make a link for each, to call by name\n",
     run_as},
};

const size_t command_count = COUNT_OF(command_table);
