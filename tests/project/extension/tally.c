/* A benchmark, its kind of result and a check, which test_extension.py adds to a copy of the program. The
 * figure is a made-up number: 1000 for the first GPU, and half as much for each one after it. */
#include "bench/common/benchmark.h"
#include "health/check.h"

#include <stdlib.h>

#define TALLY_SAMPLES 8
#define TALLY_FLOOR 600

typedef struct {
    Result base;
    Endpoint device;
    const char *colour;
    uint32_t widgets;
} TallyResult;

#define RECORD TallyResult
static FIELD_TABLE(tally_fields, "tally",
    {FIELD(device), .flags = FIELD_IDENTITY},
    {FIELD(colour), .flags = FIELD_IDENTITY},
    {FIELD(widgets)});

const ResultKind tally_kind = {
    .test = "tally",
    .unit = "op/s",
    .higher_is_better = true,
    .fields = &tally_fields,
    .gauges = (const Gauge[]){{"value", 1, "tally_operations_per_second", "The rate of a tally."}, {0}},
    .tolerance = TOLERANCE_GPU};

extern const Benchmark tally_benchmark;

static void plan_tallies(Plan *plan, const RunRequest *request) {
    (void)request;
    FOR_EACH_DEVICE(device, plan->report) {
        TallyResult *const tally = report_add_result(plan->report, result_new(&tally_kind));
        tally->device = device->id;
        text_assign(&tally->colour, "teal");
        plan_add_job(plan, &tally_benchmark, &tally->base, device_first_api(device), device->id);
    }
}

static bool run_tally(WorkerContext *worker, const void *params, void *result, Error *error) {
    (void)params;
    if (getenv("TALLY_CORRUPTS") != NULL) {
        return FAIL(error, CAUSE_CORRUPT, "a widget was lost");
    }
    TallyResult *const tally = result;
    tally->widgets = 4711;
    for (uint32_t i = 0; i < TALLY_SAMPLES; i++) {
        result_add_sample(&tally->base, 1000 >> worker->gpu);
    }
    return true;
}

const Benchmark tally_benchmark = {
    .name = "tally", .commands = BIT(RUN_CHECK), .kind = &tally_kind, .plan = plan_tallies, .run = run_tally};

const char *check_tally(CheckContext *context);
const char *check_tally(CheckContext *context) {
    FOR_EACH(result, context->report->results, context->report->result_count) {
        if ((*result)->kind == &tally_kind &&
            same_endpoint(((TallyResult *)*result)->device, context->device->id) &&
            (*result)->summary.median < TALLY_FLOOR) {
            add_gpu_finding(context, FINDING_TALLY_LOW, " tallies too slowly.");
        }
    }
    return NULL;
}
