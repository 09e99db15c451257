#include "bench/sum/plan.h"

#include <math.h>
#include <string.h>

const char *const experiment_names[EXPERIMENT_COUNT] = {"launch", "duty", "finish", "crossover"};

/* The study's choices, and the ranges that it tried. */
#define STUDY_GRID_LIMIT 1024
#define STUDY_LARGEST_GRID_LIMIT 32768
#define STUDY_SMALLEST_BLOCK 32
/* A third launch has work only above 1024 blocks. */
#define THREE_LAUNCH_GRID_LIMIT 8192
static const uint32_t duties[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};
static const uint64_t decades[] = {1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};
/* Closer steps, over the range where GPUs start to win. */
static const uint64_t crossing_lengths[] = {1000,     2000,     5000,     10000,    20000,   50000,
                                            100000,   200000,   500000,   1000000,  2000000, 5000000,
                                            10000000, 20000000, 50000000, 100000000};
/* The length that the study's tables of launch shapes are for. */
static const uint64_t study_length[] = {10000000};
/* Writing a vector and summing it with one accumulator takes a slow core this long. */
#define SLOWEST_ELEMENTS_PER_SECOND 50e6

#define NO_EXPERIMENT EXPERIMENT_COUNT

bool sums_make_sense(const SumOptions *request, Error *error) {
    return (request->types & (BIT(ELEMENT_I32) | BIT(ELEMENT_I64))) == 0 ||
           request->data != BIT(DATA_HARMONIC) ||
           FAIL(error, CAUSE_INVALID, "integers cannot hold 1/n: use --data uniform with i32 and i64");
}

typedef struct {
    Errands *errands;
    End device;
    const Error *refusal; /* NULL if the sums can run */
    Experiment experiment;
    Vector vector;
} Builder;

static Launch study_launch(Element type) {
    return (Launch){STUDY_GRID_LIMIT, type == ELEMENT_F32 ? 128 : 256, 1, 1, REDUCTION_POWER_OF_TWO};
}

static void add(const Builder *builder, SumMethod method, Launch launch) {
    if (sum_is_on_gpu(method) != (builder->device != HOST || builder->refusal != NULL)) {
        return;
    }
    const Vector vector = builder->vector;
    Reading *const reading =
        errands_add_reading(builder->errands, TEST_SUM, sum_method_names[method], builder->device);
    json_t *const facts = reading->facts;
    reading->bytes = vector_bytes(vector);
    json_put_text(facts, "api", api_names[sum_is_on_gpu(method) ? API_CUDA : API_CPU]);
    json_put_text(facts, "type", element_names[vector.type]);
    json_put_text(facts, "data", data_names[vector.data]);
    json_put_integer(facts, "elements", (int64_t)vector.elements);
    json_put_text(facts, "experiment",
                  builder->experiment != NO_EXPERIMENT ? experiment_names[builder->experiment] : NULL);
    if (launch.block > 0) {
        json_put_integer(facts, "grid_limit", launch.grid_limit);
        json_put_integer(facts, "block", launch.block);
        json_put_integer(facts, "duty", launch.duty);
        json_put_integer(facts, "reads", launch.reads);
        json_put_text(facts, "reduction", reduction_names[launch.reduction]);
    }
    if (builder->refusal != NULL) {
        reading_fail(reading, builder->refusal);
        return;
    }
    const Task task = {
        .test = TEST_SUM, .device = builder->device, .peer = HOST, .sum = {method, vector, launch}};
    errands_add_task(builder->errands, &task, 1)->extra_seconds =
        floor((double)vector.elements / SLOWEST_ELEMENTS_PER_SECOND);
}

static void add_methods(const Builder *builder) {
    for (SumMethod method = 0; method <= SUM_ONE_PASS_UPLOAD; method++) {
        const bool is_study = method == SUM_MEMCPY || method == SUM_IN_PLACE;
        if (builder->experiment == NO_EXPERIMENT || !(is_study || method == SUM_ONE_PASS)) {
            add(builder, method, is_study ? study_launch(builder->vector.type) : (Launch){0});
        }
    }
}

static void add_launches(const Builder *builder) {
    Launch launch = study_launch(builder->vector.type);
    for (SumMethod method = SUM_MEMCPY; method <= SUM_IN_PLACE; method++) {
        for (launch.grid_limit = STUDY_GRID_LIMIT; launch.grid_limit <= STUDY_LARGEST_GRID_LIMIT;
             launch.grid_limit *= 2) {
            for (launch.block = STUDY_SMALLEST_BLOCK; launch.block <= SUM_BLOCK_MAX_THREADS;
                 launch.block *= 2) {
                add(builder, method, launch);
            }
        }
    }
}

static void add_duties(const Builder *builder) {
    Launch launch = study_launch(builder->vector.type);
    launch.grid_limit = SUM_GRID_MAX_BLOCKS;
    for (size_t i = 0; i < COUNT_OF(duties); i++) {
        launch.duty = duties[i];
        for (launch.block = STUDY_SMALLEST_BLOCK; launch.block <= SUM_BLOCK_MAX_THREADS; launch.block *= 2) {
            add(builder, SUM_MEMCPY, launch);
        }
    }
}

/* Each variant changes one thing about the study's plain launch. */
static void add_finishes(const Builder *builder) {
    const Launch plain = study_launch(builder->vector.type);
    add(builder, SUM_MEMCPY, plain);
    add(builder, SUM_IN_PLACE, plain);
    add(builder, SUM_ATOMIC, plain);
    Launch launch = plain;
    launch.grid_limit = THREE_LAUNCH_GRID_LIMIT;
    add(builder, SUM_IN_PLACE, launch);
    add(builder, SUM_THREE_LAUNCH, launch);
    for (launch = plain, launch.reads = 2; launch.reads <= 4; launch.reads *= 2) {
        add(builder, SUM_IN_PLACE, launch);
    }
    for (launch = plain, launch.reduction = REDUCTION_GENERAL; launch.reduction < REDUCTION_COUNT;
         launch.reduction++) {
        add(builder, SUM_IN_PLACE, launch);
    }
    add(builder, SUM_ONE_PASS, (Launch){0});
}

/* The longest go first, so that memory is allocated once. */
static void add_lengths(Builder *builder, const Sizes *given) {
    static const struct {
        void (*add)(const Builder *builder);
        const uint64_t *lengths;
        size_t count;
    } kinds[EXPERIMENT_COUNT + 1] = {{add_launches, study_length, 1},
                                     {add_duties, study_length, 1},
                                     {add_finishes, study_length, 1},
                                     {add_methods, crossing_lengths, COUNT_OF(crossing_lengths)},
                                     {add_methods, decades, COUNT_OF(decades)}};
    const uint64_t *const lengths = given->count > 0 ? given->items : kinds[builder->experiment].lengths;
    for (size_t i = given->count > 0 ? given->count : kinds[builder->experiment].count; i-- > 0;) {
        builder->vector.elements = lengths[i];
        kinds[builder->experiment].add(builder);
    }
}

static bool wants_vector(const SumOptions *request, Element type, Data data) {
    const uint32_t kinds = !element_is_real(type) ? BIT(DATA_UNIFORM)
                           : request->data != 0   ? request->data
                                                  : BIT(DATA_HARMONIC);
    return ((request->types != 0 ? request->types : BIT(ELEMENT_F32)) & BIT(type)) != 0 &&
           (kinds & BIT(data)) != 0;
}

static void add_all(Builder builder, const SumOptions *request) {
    const uint32_t experiments = request->experiments != 0 ? request->experiments : BIT(NO_EXPERIMENT);
    Vector *const vector = &builder.vector;
    for (builder.experiment = 0; builder.experiment <= NO_EXPERIMENT; builder.experiment++) {
        for (vector->type = 0; vector->type < ELEMENT_COUNT; vector->type++) {
            for (vector->data = 0; vector->data < DATA_COUNT; vector->data++) {
                if ((experiments & BIT(builder.experiment)) != 0 &&
                    wants_vector(request, vector->type, vector->data)) {
                    add_lengths(&builder, &request->elements);
                }
            }
        }
    }
}

void plan_sums(Errands *errands, const SumOptions *request, End device) {
    add_all((Builder){.errands = errands, .device = device}, request);
}

void plan_skipped_sums(Errands *errands, const SumOptions *request) {
    const Error refusal = errands_no_gpu(errands->report);
    add_all((Builder){.errands = errands, .device = HOST, .refusal = &refusal}, request);
}

static void turn_into_rates(const Report *report, Reading *reading) {
    if (reading->minimum <= 0) {
        reading_fail(reading, &(Error){CAUSE_UNSUPPORTED, 0, "the clock is too coarse for so short a sum"});
        return;
    }
    json_put_real(reading->facts, "time_ns", reading->summary.median);
    for (size_t i = 0; i < reading->sample_count; i++) {
        reading->samples[i] = (double)reading->bytes / reading->samples[i];
    }
    reading_summarise(reading);
    const bool is_uploaded = strcmp(reading->name, sum_method_names[SUM_ONE_PASS_UPLOAD]) == 0;
    const double limit =
        reading->device != HOST && !is_uploaded ? report->devices[reading->device].memory_limit : 0;
    if (limit > 0) {
        json_put_real(reading->facts, "limit", limit);
        json_put_real(reading->facts, "limit_share", reading->summary.median / limit);
    }
}

/* The first reading that serves a wish, unless one of them came to more than a refusal. */
static const Reading *first_if_all_refused(const Report *report, const uint64_t *elements) {
    const Reading *first = NULL;
    for (const Reading *reading = report->readings; reading < report->readings + report->reading_count;
         reading++) {
        const bool serves = elements != NULL
                                ? json_get_integer(reading->facts, "elements") == (int64_t)*elements
                                : strcmp(reading_text(reading, "api"), api_names[API_CUDA]) == 0;
        if (serves && reading->cause != CAUSE_UNSUPPORTED && reading->cause != CAUSE_NO_ROOM) {
            return NULL;
        }
        first = first == NULL && serves ? reading : first;
    }
    return first;
}

void sums_conclude(const SumOptions *request, Report *report) {
    for (size_t i = 0; i < report->reading_count; i++) {
        if (reading_is_ok(&report->readings[i])) {
            turn_into_rates(report, &report->readings[i]);
        }
    }
    const Reading *refused = request->experiments != 0 ? first_if_all_refused(report, NULL) : NULL;
    const char *const option = refused != NULL ? "experiment" : "elements";
    for (size_t i = 0; i < request->elements.count && refused == NULL; i++) {
        refused = first_if_all_refused(report, &request->elements.items[i]);
    }
    if (refused != NULL) {
        report_add_finding(report, FINDING_NOT_POSSIBLE, HOST, HOST,
                           "A sum that --%s asked for could not be measured: %s.", option, refused->reason);
    }
}
