#include "cli/commands.h"

#include "cli/output.h"
#include "cli/progress.h"
#include "judge/judge.h"
#include "os/system.h"
#include "plan/paths.h"
#include "run/session.h"

static ExitCode run_bandwidth(const Options *options) {
    const Wishes *const wishes = &options->wishes;
    Error error;
    if (!wishes_make_sense(wishes, &error) || !outputs_check(options, &error)) {
        return complain(&error);
    }
    os_catch_interrupts();
    Report report;
    report_init(&report, "bandwidth");
    for (Api api = 0; api < API_COUNT; api++) {
        report.sources[api].required = (wishes->apis & BIT(api)) != 0;
    }
    Progress progress;
    Session session;
    session_open(&session, &report, wishes_apis(wishes), progress_begin(&progress, options));
    wishes_select_devices(wishes, &report);
    Plan plan = {.report = &report, .shape = &session.shape};
    plan_wishes(&plan, wishes);
    session_measure(&session, &plan);
    plan_free(&plan);
    session_close(&session);
    progress_end(&progress);
    judge(&report);
    const ExitCode code = outputs_write(options, &report);
    report_free(&report);
    return code;
}

const Command command_table[] = {
    {"bandwidth", "measure how fast data moves between the host and each GPU, and among GPUs", FOR_BANDWIDTH,
     run_bandwidth,
     "  busmeter                                  every path, through every API\n"
     "  busmeter --api cuda --from host --to 0    one path\n"
     "  busmeter --size 4KiB..1GiB --device 0     how the rate grows with size\n"
     "  busmeter --traffic duplex,all             copies that run together\n"
     "  busmeter --output 'results/%h.json'       also save the report\n"},
};

const size_t command_count = COUNT_OF(command_table);
