/* The latency ladder as a benchmark: running a row's probe in a worker, and deriving rows afterwards. */
#include "bench/latency/plan.h"

#include <math.h>
#include <string.h>

static bool run(WorkerContext *worker, const void *params, void *record, Error *error) {
    (void)params;
    LatencyResult *const result = record;
    const LatencyRow *const row = row_named(result->name);
    Probe probe = {worker, &worker->host->topology, row->params, result, 0};
    const bool ok = row->measure(&probe, error);
    result->cycle_ns_total = probe.cycle_ns * (double)result->base.sample_count;
    if (row->section != SECTION_GPU) {
        topology_pin_to_core(probe.topology, 0); /* where the next probe expects to start */
    }
    return ok;
}

/* The merge replaces every known field, but the cycle times must add up over the passes. */
static void record_pass(Job *job, const Rank *rank, void *reply, double seconds) {
    (void)job, (void)seconds;
    LatencyResult *const pass = reply;
    pass->cycle_ns_total += fmax(as_latency(rank->result)->cycle_ns_total, 0);
    result_merge_pass(rank->result, &pass->base);
}

/* Finds the row `name` on the same device, and skips the derived row if that has no figure. The plan always
 * holds a derived row's sources. */
static const LatencyResult *find_source(const Report *report, LatencyResult *derived, const char *name) {
    const LatencyResult *source = NULL;
    for (size_t i = 0;
         source == NULL || strcmp(source->name, name) != 0 || !same_endpoint(source->device, derived->device);
         i++) {
        source = as_latency(report->results[i]);
    }
    if (!result_is_ok(source)) {
        Error error;
        error_set(&error, CAUSE_UNSUPPORTED, "%s", source->base.reason);
        result_fail(&derived->base, &error);
    }
    return source;
}

static void derive(const Report *report, LatencyResult *result) {
    const LatencyRow *const row = row_named(result->name);
    const LatencyResult *const from = find_source(report, result, row->from);
    const LatencyResult *const minus = row->minus != NULL ? find_source(report, result, row->minus) : NULL;
    const double value = from->base.summary.median - (minus != NULL ? minus->base.summary.median : 0);
    if (value <= 0) {
        Error error;
        error_set(&error, CAUSE_UNSUPPORTED,
                  "%s took no longer than %s; a virtual machine's topology may be fiction", row->from,
                  minus != NULL ? row->minus : "nothing");
        result_fail(&result->base, &error);
    } else if (result_is_ok(result)) {
        result->base.summary.median = value;
        result->cycles = from->cycles * value / from->base.summary.median;
        if (minus != NULL) {
            text_assign(&result->detail, "%s less %s", row->from, row->minus);
        } else {
            text_assign(&result->detail, "the cycles of %s", row->from);
        }
    }
}

/* A derived row comes after its sources, so they are summarised first. */
static void conclude(Plan *plan, const RunRequest *request) {
    FOR_EACH_RESULT(result, plan->report, as_latency) {
        latency_summarise(result);
        if (result->derived && result_is_ok(result)) {
            derive(plan->report, result);
        }
    }
    ladder_report_unmet(plan->report, &request->ladder);
}

const Benchmark latency_benchmark = {.name = "latency",
                                     .commands = BIT(RUN_LATENCY),
                                     .kind = &latency_kind,
                                     .plan = ladder_plan,
                                     .run = run,
                                     .check_request = ladder_check_request,
                                     .apis = ladder_apis,
                                     .conclude = conclude,
                                     .record = record_pass};
