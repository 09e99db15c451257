#include "cluster/collectives.h"

#include "model/gpu_models.h"
#include "model/result_lookup.h"
#include "runner/telemetry.h"

#include <math.h>

/* NCCL's start gets what a check gives a driver's. */
#define START_TIMEOUT_FACTOR 3

/* Why a burn, which includes the all-reduce unasked, leaves it out; NULL if it does not. */
static const char *reason_to_skip(const Session *session, const RunRequest *request) {
    const Report *const report = session->plan.report;
    bool has_fault = false;
    FOR_EACH(result, report->results, report->result_count) {
        has_fault = has_fault || cause_is_fault((*result)->cause);
    }
    FOR_EACH_RESULT(burn, report, as_burn) {
        has_fault = has_fault || burn->stopped_celsius > 0;
    }
    return has_fault                              ? "an earlier test had already failed"
           : request->routes == BIT(ROUTE_STAGED) ? "NCCL would turn peer access on"
           : report->host.confidential            ? "confidential computing is on"
           : !pool_may_continue(session->workers, INFINITY, &(Error){0}) ? "the run had ended"
                                                                         : NULL;
}

/* Where the all-reduce was not asked for, a machine that cannot run one is no worse for that. */
static void excuse_absence(CollectiveJob *job) {
    bool is_excused = job->failure_count > 0;
    FOR_EACH(failure, job->failures, job->failure_count) {
        is_excused = is_excused && !cause_is_fault(failure->cause) && failure->cause != CAUSE_STOPPED;
    }
    if (is_excused) {
        text_assign(&job->skipped, "%s", job->failures->reason);
        CLEAR_RECORDS(job->failures, job->failure_count, job_failure_fields);
    }
}

void check_collectives(Session *session, const RunRequest *request, RunLimits limits, const char *library) {
    Report *const report = session->plan.report;
    const bool is_asked_for = report->request.collectives;
    Endpoint gpus[DEVICE_MAX];
    size_t count = 0;
    FOR_EACH_DEVICE(device, report) {
        if (device->selected && device_has_api(device, API_CUDA) && !gpu_is_slice(device) &&
            !gpu_is_busy(device)) {
            gpus[count++] = device->id;
        }
    }
    const char *const skipped = count == 0     ? "NCCL needs a whole NVIDIA GPU that is idle, through CUDA"
                                : is_asked_for ? NULL
                                               : reason_to_skip(session, request);
    if (skipped != NULL || (count < 2 && !is_asked_for)) {
        text_assign(&report->job.skipped, "%s", count > 1 || is_asked_for ? skipped : "");
        return;
    }
    /* They hold the memory that the other tests took. */
    FOR_EACH(worker, session->workers->workers, session->workers->count) {
        if ((*worker)->source < API_COUNT) {
            pool_close_worker(session->workers, *worker);
        }
    }
    World world;
    world_init(&world, launch_alone(), report, limits, library);
    world.start_timeout *= START_TIMEOUT_FACTOR;
    world_offer(&world, session, offer_gpus(report, gpus, count));
    world_assign(&world);
    run_largest_all_reduce(&world);
    world_free(&world);
    if (!is_asked_for) {
        excuse_absence(&report->job);
    }
    telemetry_read_gains(session->workers, report);
    session_read_system_again(session);
}
