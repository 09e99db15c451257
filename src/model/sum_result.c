#include "model/sum_result.h"

#include "util/units.h"

const char *const sum_method_names[SUM_METHOD_COUNT] = {
    "sequential",        "simd",     "threads",       "memcpy",
    "in-place",          "one-pass", "one-pass-wait", "one-pass-upload",
    "one-pass-pageable", "atomic",   "three-launch"};
const char *const element_names[ELEMENT_COUNT] = {"f32", "f64", "i32", "i64"};
const char *const data_names[DATA_COUNT] = {"harmonic", "uniform"};
const char *const reduction_names[REDUCTION_COUNT] = {"power-of-two", "general", "unrolled"};
const char *const experiment_names[EXPERIMENT_COUNT] = {"launch", "duty", "finish", "crossover"};

static bool has_launch(const void *sum) {
    return ((const SumResult *)sum)->params.launch.block > 0;
}

#define NUMBER_SCHEMA "{\"type\": \"number\", \"minimum\": 0}"

#define RECORD SumResult
static FIELD_TABLE(sum_fields, "sum",
    {FIELD_AS("name", params.method), CHOICES(sum_method_names), .flags = FIELD_IDENTITY | FIELD_REQUIRED,
     .column = 4},
    {FIELD(api), CHOICES(api_names), .flags = FIELD_IDENTITY | FIELD_IMPLIED | FIELD_ALWAYS, .column = 5},
    {FIELD(device), .flags = FIELD_IDENTITY, .column = 47},
    {FIELD_AS("type", params.vector.type), CHOICES(element_names), .flags = FIELD_IDENTITY | FIELD_ALWAYS,
     .column = 57},
    {FIELD_AS("data", params.vector.data), CHOICES(data_names), .flags = FIELD_IDENTITY | FIELD_ALWAYS,
     .column = 58},
    {FIELD_AS("elements", params.vector.elements), .flags = FIELD_IDENTITY | FIELD_ALWAYS, .column = 59,
     .most = ELEMENTS_MAX},
    {FIELD(experiment), CHOICES(experiment_names), .flags = FIELD_IDENTITY | FIELD_OPTIONAL, .column = 60},
    {FIELD_AS("grid_limit", params.launch.grid_limit), .flags = FIELD_IDENTITY, .column = 61},
    {FIELD_AS("block", params.launch.block), .flags = FIELD_IDENTITY, .column = 62},
    {FIELD_AS("duty", params.launch.duty), .flags = FIELD_IDENTITY, .column = 63},
    {FIELD_AS("reads", params.launch.reads), .flags = FIELD_IDENTITY, .column = 64},
    {FIELD_AS("reduction", params.launch.reduction), CHOICES(reduction_names), .flags = FIELD_IDENTITY,
     .column = 65, .applies = has_launch},
    {FIELD(bytes), .column = 16, .most = SIZE_MAX_BYTES},
    {FIELD(time_ns), .flags = FIELD_REQUIRED, .column = 66, .applies = result_is_ok},
    {FIELD(sum), .flags = FIELD_ALWAYS, .column = 67, .applies = result_is_ok, .schema = NUMBER_SCHEMA},
    {FIELD(true_sum), .flags = FIELD_ALWAYS, .column = 68, .applies = result_is_ok, .schema = NUMBER_SCHEMA},
    {FIELD(relative_error), .flags = FIELD_ALWAYS | FIELD_UNBOUNDED, .column = 69, .applies = result_is_ok},
    {FIELD(error_bound), .flags = FIELD_UNBOUNDED},
    {FIELD(verified), .column = 18, .applies = result_is_ok},
    {FIELD(cached), .column = 32, .applies = result_is_ok},
    {FIELD_AS("clock", host_clock), CHOICES(clock_names), .column = 33, .applies = result_is_ok},
    {FIELD(threads), .column = 36},
    {FIELD(instructions), .column = 37},
    {FIELD(launch_blocks)},
    {FIELD(launch_threads)},
    {FIELD(limit), .flags = FIELD_POSITIVE, .column = 28},
    {FIELD(limit_share), .column = 70});

const ResultKind sum_kind = {.test = "sum",
                             .unit = "GB/s",
                             .higher_is_better = true,
                             .fields = &sum_fields,
                             .gauges = (const Gauge[]){{"value", GIGA, "vector_sum_bytes_per_second",
                                                        "The median rate of a vector sum."},
                                                       {0}},
                             .tolerance = TOLERANCE_SHARED};

bool sums_share_vector(const SumResult *a, const SumResult *b) {
    return a->params.vector.type == b->params.vector.type && a->params.vector.data == b->params.vector.data &&
           a->experiment == b->experiment;
}
