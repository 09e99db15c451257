/* `busmeter collectives`, in each task of a job. Only task 0 writes a report. */
#include "cluster/collectives.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "health/judge.h"
#include "os/system.h"

#include <stdlib.h>

static ExitCode leave_with(const Error *error) {
    usage_error("%s", error->text);
    return error->cause == CAUSE_INVALID  ? EXIT_USAGE
           : cause_is_fault(error->cause) ? EXIT_BROKEN
                                          : EXIT_INCONCLUSIVE;
}

static ExitCode follow(World *world) {
    Error error;
    if (!world_follow(world, &error)) {
        return leave_with(&error);
    }
    /* One line for each node is enough. */
    if (error.text[0] != '\0' && world->launch.local_task <= 0) {
        usage_error("%s", error.text);
    }
    return (ExitCode)world->exit_code;
}

static ExitCode lead(World *world, const Options *options, const Progress *progress) {
    Report *const report = world->report;
    report->job.is_whole_run = report->has_request = true;
    record_merge(&check_request_fields, &report->request, &options->expectations);
    world_assign(world);
    if (options->find_slow) {
        find_slow_nodes(world);
    }
    if (options->find_slow || report->job.failure_count == 0) {
        run_sweep(world, options->collectives, &options->request.sizes);
    }
    progress_end(progress);
    judge(report);
    const ExitCode code = outputs_write(options, report);
    const char *complaint = code == EXIT_USAGE ? "task 0 could not write the report" : "";
    FOR_EACH(finding, report->findings, report->finding_count) {
        complaint = complaint[0] == '\0' && code != EXIT_OK && finding->exit_code == code ? finding->message
                                                                                          : complaint;
    }
    world_end(world, code, complaint);
    return code;
}

static ExitCode take_part(World *world, const Options *options, const Progress *progress) {
    Report *const report = world->report;
    Session session;
    session_open(&session, report, BIT(API_CUDA) | BIT(SOURCE_SYSTEM), false, world_limits(world));
    request_select_devices(&options->request, report);
    Endpoint gpus[DEVICE_MAX];
    const size_t count = plan_selected_gpus(&session.plan, API_CUDA, gpus);
    world_offer(world, &session, offer_gpus(report, gpus, count));
    const ExitCode code = world_leads(world) ? lead(world, options, progress) : follow(world);
    world_free(world);
    session_close(&session);
    return code;
}

ExitCode run_collectives(const Options *options, Report *report) {
    Error error;
    JobLaunch launch;
    if (!launch_read(&options->rendezvous, &launch, &error)) {
        text_list_free(&launch.hosts);
        return leave_with(&error);
    }
    /* Only task 0 draws a bar, and its reader is the only one whose leaving matters. */
    Progress progress;
    RunLimits limits = progress_start(&progress, options);
    limits.tick = launch.task == 0 ? limits.tick : NULL;
    World world;
    world_init(&world, launch, report, limits, options_nccl(options));
    os_catch_interrupts();
    /* The others are met even so, since they would otherwise wait for the time-out. */
    Error unwritable = {0};
    const bool can_write = !world_leads(&world) || outputs_check(options, true, &unwritable);
    if (world_meet(&world, &error) && can_write) {
        return take_part(&world, options, &progress);
    }
    if (!can_write) {
        error_set(&error, CAUSE_INVALID, "%s", unwritable.text);
    }
    const ExitCode code = leave_with(&error);
    world_end(&world, code, error.text);
    world_free(&world);
    return code;
}
