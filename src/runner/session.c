#include "runner/session.h"

#include "bench/benchmarks.h"
#include "inventory/inventory.h"
#include "os/system.h"
#include "runner/job_runner.h"
#include "runner/retry.h"
#include "runner/telemetry.h"

/* Lets another program's burst of traffic end before a retry. */
#define RETRY_PAUSE_SECONDS 0.25

void session_open(Session *session, Report *report, uint32_t sources, RunLimits limits) {
    WorkerPool *const pool = allocate(1, sizeof *pool);
    *pool = (WorkerPool){.limits = limits, .activity = label("starting drivers")};
    *session = (Session){.plan.report = report, .workers = pool};
    const bool wants_gpus = (sources & (BIT(API_CPU) - 1)) != 0;
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        report->sources[source].tried = source == SOURCE_NVML ? wants_gpus : (sources & BIT(source)) != 0;
        if (report->sources[source].tried) {
            pool_launch(pool, pool_worker(pool, source, 0));
        }
    }

    Topology topology;
    topology_load(&topology);
    session->plan.cpu_layout = topology.layout;
    platform_describe(&topology, &report->host);
    topology_free(&topology);

    DeviceList lists[SOURCE_COUNT];
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        WorkerHandle *const worker = pool_worker(pool, source, 0);
        record_init(&device_list_fields, &lists[source]);
        if (worker->child != NULL && pool_read_devices(pool, worker, &lists[source])) {
            text_assign(&report->sources[source].version, "%s", lists[source].version);
        } else {
            source_fail(&report->sources[source], &worker->error);
        }
    }
    inventory_merge(lists, report);
    FOR_EACH(list, lists, SOURCE_COUNT) {
        record_free(&device_list_fields, list);
    }
}

void session_measure(Session *session) {
    run_jobs(&session->plan, session->workers);
    telemetry_stop(session->workers);
    telemetry_read_gains(session->workers, session->plan.report);
}

/* Only `check` records telemetry. Only it and the default run judge the error counters. */
static void measure_for(Session *session, const RunRequest *request, TelemetryRecorder *recorder) {
    if (request->command == RUN_CHECK) {
        telemetry_start(session->workers, recorder);
    }
    if (request->command == RUN_CHECK || request->command == RUN_BANDWIDTH) {
        session_measure(session);
    } else {
        run_jobs(&session->plan, session->workers);
    }
}

/* Returns whether anything was measured again. */
static bool retry_suspects(Session *session, const RunRequest *request, TelemetryRecorder *recorder) {
    bool any = false;
    FOR_EACH(job, session->plan.jobs, session->plan.job_count) {
        any |= retry_begin(*job);
    }
    if (any) {
        os_sleep(RETRY_PAUSE_SECONDS);
        measure_for(session, request, recorder);
        FOR_EACH(job, session->plan.jobs, session->plan.job_count) {
            retry_end(*job);
        }
    }
    return any;
}

void session_run(Session *session, const RunRequest *request, JudgeFunction judge) {
    Plan *const plan = &session->plan;
    TelemetryRecorder recorder = {.report = plan->report};
    request_select_devices(request, plan->report);
    if (request->command == RUN_CHECK) {
        telemetry_wait_until_idle(session->workers, plan->report);
    }
    FOR_EACH_BENCHMARK(benchmark, request) {
        benchmark->plan(plan, request);
    }
    measure_for(session, request, &recorder);

    const size_t planned = plan->job_count;
    FOR_EACH_BENCHMARK(benchmark, request) {
        if (benchmark->plan_more != NULL) {
            benchmark->plan_more(plan, request);
        }
    }
    if (plan->job_count > planned) {
        measure_for(session, request, &recorder);
    }
    /* Once a retry clears one path, others that its finding had explained may become suspect. */
    for (bool again = request->command == RUN_CHECK; again;) {
        judge(plan->report);
        again = retry_suspects(session, request, &recorder);
    }
    FOR_EACH_BENCHMARK(benchmark, request) {
        if (benchmark->conclude != NULL) {
            benchmark->conclude(plan, request);
        }
    }
    session->workers->on_telemetry = NULL;
}

void session_close(Session *session) {
    pool_free(session->workers);
    plan_free(&session->plan);
}
