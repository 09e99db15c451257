/* The vector sums as a benchmark: planning the experiments of `busmeter sum`, and turning times into rates.
 * "The study" is the published one that the experiments repeat; docs/reference/sum.md names it. */
#include "bench/common/benchmark.h"
#include "bench/common/gpu_choice.h"
#include "bench/sum/measure.h"

#include <math.h>

extern const Benchmark sum_benchmark;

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
/* How fast a slow core writes a vector and sums it with one accumulator. It extends the time-out. */
#define SLOWEST_ELEMENTS_PER_SECOND 50e6

static bool check_request(const RunRequest *request, Error *error) {
    const SumOptions *const options = &request->sums;
    const Sizes *const sizes = &request->sizes;
    if (sizes->count > 0 && options->elements.count > 0) {
        return FAIL(error, CAUSE_INVALID, "--size and --elements both give the vector's length; give one");
    }
    if (sizes->count > 0 && (sizes->items[0] < element_bytes(ELEMENT_F64) ||
                             sizes->items[sizes->count - 1] / element_bytes(ELEMENT_F32) > ELEMENTS_MAX)) {
        return FAIL(error, CAUSE_INVALID, "the --size of a vector is from 8 bytes to 4 TB");
    }
    return (options->types & (BIT(ELEMENT_I32) | BIT(ELEMENT_I64))) == 0 ||
           options->data != BIT(DATA_HARMONIC) ||
           FAIL(error, CAUSE_INVALID, "integers cannot hold 1/n: use --data uniform with i32 and i64");
}

static uint32_t apis(const RunRequest *request) {
    return BIT(API_CPU) | gpu_choice_apis(request);
}

/* In bytes or in elements; empty for an experiment's own lengths. */
static const Sizes *given_lengths(const RunRequest *request) {
    return request->sizes.count > 0 ? &request->sizes : &request->sums.elements;
}

/* A size is rounded down to whole elements. */
static uint64_t given_length(const RunRequest *request, size_t index, Element type) {
    return given_lengths(request)->items[index] / (request->sizes.count > 0 ? element_bytes(type) : 1);
}

/* The position in the planner's nested loops. */
typedef struct {
    Plan *plan;
    const RunRequest *request;
    Api api;
    Endpoint device; /* NO_ENDPOINT for the CPU, and if there is no GPU for `api` */
    Experiment experiment;
    Vector vector;
} SumPlanner;

static Launch study_launch(Element type) {
    return (Launch){STUDY_GRID_LIMIT, type == ELEMENT_F32 ? 128 : 256, 1, 1, REDUCTION_POWER_OF_TWO};
}

static void add(const SumPlanner *planner, SumMethod method, Launch launch) {
    const bool on_gpu = planner->api != API_CPU;
    if (sum_is_on_gpu(method) != on_gpu) {
        return;
    }
    SumResult *const result = report_add_result(planner->plan->report, result_new(&sum_kind));
    result->params = (SumParams){method, planner->vector, launch};
    result->api = planner->api;
    result->device = planner->device;
    result->experiment = planner->experiment;
    result->bytes = vector_bytes(planner->vector);
    if (on_gpu && !is_gpu(planner->device)) {
        gpu_choice_skip(planner->plan->report, planner->request, &result->base);
        return;
    }
    if (on_gpu && !api_can(planner->api, API_RUNS_PTX) &&
        (backends[planner->api]->sum == NULL || !sum_is_waited_for(method))) {
        result_skip(&result->base,
                    backends[planner->api]->sum == NULL
                        ? "%s cannot make a sum here; CUDA and Vulkan can"
                        : "%s has only the sums that a caller waits for; this one needs CUDA",
                    api_titles[planner->api]);
        return;
    }
    Job *const job =
        plan_add_job(planner->plan, &sum_benchmark, &result->base, planner->api, planner->device);
    job->activity = label("%s", sum_method_names[method]);
    job->extra_seconds = floor((double)planner->vector.elements / SLOWEST_ELEMENTS_PER_SECOND);
    /* The GPUs get a later stage, since an upload needs the memory that the CPU's worker holds. */
    job->stage = on_gpu;
}

/* Pageable memory is for the question about one array. At every length it would double the time of a run. */
static void add_methods(const SumPlanner *planner) {
    const SumMethod last =
        given_lengths(planner->request)->count == 1 ? SUM_ONE_PASS_PAGEABLE : SUM_ONE_PASS_UPLOAD;
    for (SumMethod method = 0; method <= last; method++) {
        const bool is_study = method == SUM_MEMCPY || method == SUM_IN_PLACE;
        if (planner->experiment == NO_EXPERIMENT || !(is_study || method == SUM_ONE_PASS)) {
            add(planner, method, is_study ? study_launch(planner->vector.type) : (Launch){0});
        }
    }
}

static void add_blocks(const SumPlanner *planner, SumMethod method, Launch launch) {
    for (launch.block = STUDY_SMALLEST_BLOCK; launch.block <= SUM_BLOCK_MAX_THREADS; launch.block *= 2) {
        add(planner, method, launch);
    }
}

static void add_launches(const SumPlanner *planner) {
    Launch launch = study_launch(planner->vector.type);
    for (SumMethod method = SUM_MEMCPY; method <= SUM_IN_PLACE; method++) {
        for (launch.grid_limit = STUDY_GRID_LIMIT; launch.grid_limit <= STUDY_LARGEST_GRID_LIMIT;
             launch.grid_limit *= 2) {
            add_blocks(planner, method, launch);
        }
    }
}

static void add_duties(const SumPlanner *planner) {
    Launch launch = study_launch(planner->vector.type);
    launch.grid_limit = SUM_GRID_MAX_BLOCKS;
    for (size_t i = 0; i < COUNT_OF(duties); i++) {
        launch.duty = duties[i];
        add_blocks(planner, SUM_MEMCPY, launch);
    }
}

/* Each variant changes one thing about the study's plain launch. */
static void add_finishes(const SumPlanner *planner) {
    const Launch plain = study_launch(planner->vector.type);
    add(planner, SUM_MEMCPY, plain);
    add(planner, SUM_IN_PLACE, plain);
    add(planner, SUM_ATOMIC, plain);
    Launch launch = plain;
    launch.grid_limit = THREE_LAUNCH_GRID_LIMIT;
    add(planner, SUM_IN_PLACE, launch);
    add(planner, SUM_THREE_LAUNCH, launch);
    for (launch = plain, launch.reads = 2; launch.reads <= 4; launch.reads *= 2) {
        add(planner, SUM_IN_PLACE, launch);
    }
    for (launch = plain, launch.reduction = REDUCTION_GENERAL; launch.reduction < REDUCTION_COUNT;
         launch.reduction++) {
        add(planner, SUM_IN_PLACE, launch);
    }
    add(planner, SUM_ONE_PASS, (Launch){0});
}

/* The longest go first, so that memory is allocated once. */
static void add_lengths(SumPlanner *planner) {
    static const struct {
        void (*add)(const SumPlanner *planner);
        const uint64_t *lengths;
        size_t count;
    } kinds[EXPERIMENT_COUNT + 1] = {{add_launches, study_length, 1},
                                     {add_duties, study_length, 1},
                                     {add_finishes, study_length, 1},
                                     {add_methods, crossing_lengths, COUNT_OF(crossing_lengths)},
                                     {add_methods, decades, COUNT_OF(decades)}};
    const size_t given = given_lengths(planner->request)->count;
    planner->vector.elements = UINT64_MAX;
    for (size_t i = given > 0 ? given : kinds[planner->experiment].count; i-- > 0;) {
        const uint64_t length = given > 0 ? given_length(planner->request, i, planner->vector.type)
                                          : kinds[planner->experiment].lengths[i];
        if (length == planner->vector.elements) {
            continue; /* two sizes may round to one length */
        }
        planner->vector.elements = length;
        kinds[planner->experiment].add(planner);
    }
}

static bool wants_vector(const SumOptions *options, Element type, Data data) {
    const uint32_t kinds = !element_is_real(type) ? BIT(DATA_UNIFORM)
                           : options->data != 0   ? options->data
                                                  : BIT(DATA_HARMONIC);
    return ((options->types != 0 ? options->types : BIT(ELEMENT_F32)) & BIT(type)) != 0 &&
           (kinds & BIT(data)) != 0;
}

static void add_all(SumPlanner planner) {
    const SumOptions *const options = &planner.request->sums;
    const uint32_t experiments = options->experiments != 0 ? options->experiments : BIT(NO_EXPERIMENT);
    Vector *const vector = &planner.vector;
    for (planner.experiment = 0; planner.experiment <= NO_EXPERIMENT; planner.experiment++) {
        for (vector->type = 0; vector->type < ELEMENT_COUNT; vector->type++) {
            for (vector->data = 0; vector->data < DATA_COUNT; vector->data++) {
                if ((experiments & BIT(planner.experiment)) != 0 &&
                    wants_vector(options, vector->type, vector->data)) {
                    add_lengths(&planner);
                }
            }
        }
    }
}

static void plan_sums(Plan *plan, const RunRequest *request) {
    add_all((SumPlanner){plan, request, .api = API_CPU});
    GpuChoice choices[DEVICE_MAX];
    const size_t count = gpu_choose(plan->report, request, choices);
    FOR_EACH(choice, choices, count) {
        add_all((SumPlanner){plan, request, choice->api, .device = choice->gpu});
    }
}

static bool run(WorkerContext *worker, const void *params, void *record, Error *error) {
    (void)params;
    SumResult *const result = record;
    if (!sum_is_on_gpu(result->params.method)) {
        return sum_on_cpu(worker, result, error);
    }
    return (api_can(result->api, API_RUNS_PTX) ? sum_on_gpu : sum_through_graphics_api)(worker, result,
                                                                                        error);
}

static void turn_into_rates(const Report *report, SumResult *sum) {
    Result *const base = &sum->base;
    sum->time_ns = base->summary.median;
    FOR_EACH(sample, base->samples, base->sample_count) {
        if (*sample <= 0) {
            result_skip(base, "the clock is too coarse for so short a sum");
        }
        *sample = (double)sum->bytes / *sample;
    }
    result_summarise(base);
    /* The median of an even count is a mean, and the mean of two rates is not the rate of the mean time. */
    if (result_is_ok(sum) && sum->bytes > 0) {
        sum->time_ns = (double)sum->bytes / base->summary.median;
    }
    const bool is_memory_bound = is_gpu(sum->device) && !sum_uploads(sum->params.method);
    if (result_is_ok(sum) && is_memory_bound && report_device(report, sum->device)->memory_limit > 0) {
        sum->limit = report_device(report, sum->device)->memory_limit;
        sum->limit_share = base->summary.median / sum->limit;
    }
}

#define ANY_ON_GPU SIZE_MAX

/* Looks at the sums of the given length at that index, or at the GPUs' sums. Returns the first, if all were
 * skipped. */
static const Result *first_if_all_skipped(const Report *report, const RunRequest *request, size_t index) {
    const Result *first = NULL;
    FOR_EACH_RESULT(sum, report, as_sum) {
        const Vector vector = sum->params.vector;
        if (index != ANY_ON_GPU ? vector.elements == given_length(request, index, vector.type)
                                : sum_is_on_gpu(sum->params.method)) {
            if (sum->base.cause != CAUSE_UNSUPPORTED && sum->base.cause != CAUSE_NO_ROOM) {
                return NULL;
            }
            first = first != NULL ? first : &sum->base;
        }
    }
    return first;
}

static void conclude(Plan *plan, const RunRequest *request) {
    const SumOptions *const options = &request->sums;
    Report *const report = plan->report;
    FOR_EACH_RESULT(sum, report, as_sum) {
        if (result_is_ok(sum)) {
            turn_into_rates(report, sum);
        }
    }
    const Result *skipped = first_if_all_skipped(report, request, ANY_ON_GPU);
    /* An API that is absent has a finding of its own. */
    const bool api_is_unmet = request->apis != 0 && skipped != NULL && is_gpu(as_sum(skipped)->device);
    skipped = options->experiments != 0 || api_is_unmet ? skipped : NULL;
    const char *const option = skipped == NULL             ? (request->sizes.count > 0 ? "size" : "elements")
                               : options->experiments != 0 ? "experiment"
                                                           : "api";
    for (size_t i = 0; i < given_lengths(request)->count && skipped == NULL; i++) {
        skipped = first_if_all_skipped(report, request, i);
    }
    if (skipped != NULL) {
        report_add_finding(report, FINDING_NOT_POSSIBLE, NO_ENDPOINT, NO_ENDPOINT,
                           "A sum that --%s asked for could not be measured: %s.", option, skipped->reason);
    }
}

const Benchmark sum_benchmark = {.name = "sum",
                                 .commands = BIT(RUN_SUM),
                                 .kind = &sum_kind,
                                 .plan = plan_sums,
                                 .run = run,
                                 .check_request = check_request,
                                 .apis = apis,
                                 .conclude = conclude};
