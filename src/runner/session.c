#include "runner/session.h"

#include "bench/benchmarks.h"
#include "inventory/inventory.h"
#include "os/system.h"
#include "runner/burn_watch.h"
#include "runner/job_runner.h"
#include "runner/retry.h"
#include "runner/telemetry.h"

/* Lets another program's burst of traffic end before a retry. */
#define RETRY_PAUSE_SECONDS 0.25
/* Between the two readings of a passive check: long enough to tell a slowdown from a change of clocks. */
#define PASSIVE_WATCH_SECONDS 0.05

static void start_source(Session *session, Source source) {
    session->plan.report->sources[source].tried = true;
    pool_launch(session->workers, pool_worker(session->workers, source, 0));
}

static void read_source(Session *session, Source source, DeviceList *list) {
    SourceState *const state = &session->plan.report->sources[source];
    WorkerHandle *const worker = pool_worker(session->workers, source, 0);
    if (worker->child != NULL && pool_read_devices(session->workers, worker, list)) {
        text_assign(&state->version, "%s", list->version);
    } else {
        source_fail(state, &worker->error);
    }
}

/* Without persistence mode, a start that takes too long may only have been slow. */
static void excuse_slow_starts(Report *report, const DeviceList *nvml) {
    bool may_sleep = false;
    FOR_EACH(device, nvml->devices, nvml->device_count) {
        may_sleep |= IS_KNOWN(device->status.persistence_mode) && !device->status.persistence_mode.value;
    }
    FOR_EACH(state, report->sources, may_sleep ? API_CPU : 0) {
        if (state->cause == CAUSE_HUNG) {
            state->cause = CAUSE_STOPPED;
            text_extend(&state->reason, "; persistence mode is off, so it may only be slow: run "
                                        "nvidia-persistenced, or give a longer --timeout");
        }
    }
}

void session_open(Session *session, Report *report, uint32_t sources, bool one_lane, RunLimits limits) {
    WorkerPool *const pool = allocate(1, sizeof *pool);
    *pool = (WorkerPool){
        .limits = limits, .gpu_count = nodes_count_nvidia_gpus(), .activity = label("starting drivers")};
    *session = (Session){.plan.report = report, .workers = pool};
    sources |= (sources & (BIT(API_CPU) - 1)) != 0 ? BIT(SOURCE_NVML) : 0;
    for (Api api = 0; api < API_COUNT; api++) {
        if (backends[api] != NULL && backends[api]->set_environment != NULL) {
            backends[api]->set_environment(one_lane && pool->gpu_count == 1);
        }
    }
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        if (sources & BIT(source)) {
            start_source(session, source);
        }
    }

    Topology topology;
    topology_load(&topology);
    session->plan.cpu_layout = topology.layout;
    platform_describe(&topology, &report->host);
    topology_free(&topology);

    DeviceList lists[SOURCE_COUNT];
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        record_init(&device_list_fields, &lists[source]);
        read_source(session, source, &lists[source]);
    }
    pool->first_reading_time = os_now();
    excuse_slow_starts(report, &lists[SOURCE_NVML]);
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

void session_read_system_again(Session *session) {
    record_delete(&device_list_fields, telemetry_read_system(session->workers, session->plan.report));
}

static void run_last(Session *session, const Benchmark *benchmark, const RunRequest *request,
                     TelemetryRecorder *recorder) {
    const size_t planned = session->plan.job_count;
    benchmark->plan(&session->plan, request);
    if (session->plan.job_count > planned && benchmark->kind == &burn_kind) {
        BurnWatch watch;
        burn_watch_start(&watch, recorder);
        session_measure(session);
        burn_watch_stop(&watch);
    } else if (session->plan.job_count > planned) {
        measure_for(session, request, recorder);
    }
}

static void watch_passively(Session *session) {
    Report *const report = session->plan.report;
    if (report->request.idle) {
        telemetry_wait_until_idle(session->workers, report);
    }
    os_sleep(PASSIVE_WATCH_SECONDS);
    telemetry_read_gains(session->workers, report);
    session_read_system_again(session);
}

void session_run(Session *session, const RunRequest *request, JudgeFunction judge) {
    Plan *const plan = &session->plan;
    TelemetryRecorder recorder = {.report = plan->report, .pool = session->workers};
    request_select_devices(request, plan->report);
    if (plan->report->request.passive) {
        watch_passively(session);
        return;
    }
    if (request->command == RUN_CHECK) {
        telemetry_wait_until_idle(session->workers, plan->report);
    } else if (request->command != RUN_INFO) {
        telemetry_wait_out_past_load(session->workers, plan->report);
    }
    FOR_EACH_BENCHMARK(benchmark, request) {
        if (!benchmark->runs_last) {
            benchmark->plan(plan, request);
        }
    }
    measure_for(session, request, &recorder);

    const size_t planned = plan->job_count;
    if (request->command == RUN_CHECK) {
        judge(plan->report);
    }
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
    FOR_EACH_BENCHMARK(benchmark, request) {
        if (benchmark->runs_last) {
            run_last(session, benchmark, request, &recorder);
        }
    }
    session->workers->on_telemetry = NULL;
    if (request->command == RUN_CHECK) {
        session_read_system_again(session);
    }
}

void session_close(Session *session) {
    pool_free(session->workers);
    plan_free(&session->plan);
}
