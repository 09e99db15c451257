/* The latency ladder as a benchmark: choosing and planning the rows, running their probes, and deriving rows
 * from others. */
#include "bench/common/benchmark.h"
#include "bench/common/gpu_choice.h"
#include "bench/latency/idle.h"
#include "bench/latency/rows.h"
#include "model/limits.h"

#include <math.h>
#include <string.h>

extern const Benchmark latency_benchmark;

/* A disturbance of a second or two then spoils only one pass, which does not move the median. */
#define PASSES 3
#define CURVE_FIRST_BYTES (4 * KIB)
/* A curve ends far enough past the last cache to flatten, and within the ladder's 2 GiB. */
#define CURVE_CACHES 8
#define CURVE_LAST_MIN_BYTES (256 * MIB)
#define CURVE_LAST_MAX_BYTES GIB

/* An option that asks for rows. */
typedef struct {
    const char *name;
    RowScope scope; /* of the rows that it is for; ROW_ONCE stands for --only */
} RowOption;

static const RowOption target_options[] = {
    {"dir", ROW_PER_DIRECTORY}, {"server", ROW_PER_SERVER}, {"dax", ROW_PER_DAX_PATH}};

/* Empty for rows whose targets the user does not give. */
static TextList targets_of(const LatencyOptions *options, RowScope scope) {
    return scope == ROW_PER_DIRECTORY  ? options->directories
           : scope == ROW_PER_SERVER   ? options->servers
           : scope == ROW_PER_DAX_PATH ? options->dax_paths
                                       : (TextList){0};
}

static bool is_named(const LatencyOptions *options, const LatencyRow *row) {
    bool named = options->only.count == 0 && !row_is_extra(row);
    FOR_EACH(word, options->only.items, options->only.count) {
        named = named || row_matches(row, *word);
    }
    return named;
}

/* A derived row brings the rows that it needs. --curve follows --only to the CPU, the GPU or both. */
static bool is_wanted(const LatencyOptions *options, const LatencyRow *row) {
    bool wanted = is_named(options, row) || (row->scope == ROW_PER_CORE_PAIR && options->cores);
    FOR_EACH_ROW(other) {
        const bool feeds = (other->from != NULL && strcmp(other->from, row->name) == 0) ||
                           (other->minus != NULL && strcmp(other->minus, row->name) == 0);
        const bool is_its_curve = row->scope == ROW_PER_SIZE && options->curve &&
                                  (row->section == SECTION_GPU) == (other->section == SECTION_GPU);
        wanted = wanted || ((feeds || is_its_curve) && is_named(options, other));
    }
    return wanted;
}

static bool wants_gpus(const LatencyOptions *options) {
    bool wanted = false;
    FOR_EACH_ROW(row) {
        wanted = wanted || (row->section == SECTION_GPU && is_wanted(options, row));
    }
    return wanted;
}

static uint32_t apis(const RunRequest *request) {
    return BIT(API_CPU) | (wants_gpus(&request->ladder) ? gpu_choice_apis(request) : 0);
}

static bool uses_one_lane(const RunRequest *request) {
    (void)request;
    return true;
}

static bool check_request(const RunRequest *request, Error *error) {
    FOR_EACH(option, target_options, COUNT_OF(target_options)) {
        bool is_used = targets_of(&request->ladder, option->scope).count == 0;
        FOR_EACH_ROW(row) {
            is_used = is_used || (row->scope == option->scope && is_wanted(&request->ladder, row));
        }
        if (!is_used) {
            return FAIL(error, CAUSE_INVALID, "--only leaves out every row that --%s is for", option->name);
        }
    }
    return request->devices.count == 0 || wants_gpus(&request->ladder) ||
           FAIL(error, CAUSE_INVALID, "--only leaves out every row that --device is for");
}

static Endpoint nvlink_peer(const Report *report, Endpoint gpu, Api api) {
    FOR_EACH_DEVICE(peer, report) {
        if (!same_endpoint(peer->id, gpu) && device_reaches(report_device(report, gpu), peer, api) &&
            nvlink_limit(report, gpu, peer->id) != 0) {
            return peer->id;
        }
    }
    return NO_ENDPOINT;
}

static uint32_t row_passes(const LatencyRow *row) {
    return row->multi_pass ? PASSES : 1;
}

static bool can_measure(Api api, const LatencyRow *row) {
    return row->needs == 0 || api_can(api, row->needs);
}

/* Where the planner is. */
typedef struct {
    Plan *plan;
    const RunRequest *request;
    Endpoint gpu; /* NO_ENDPOINT on the host, and where there is no GPU */
    Api api;
} RowPlanner;

/* Adds one result and, unless it is derived or skipped, its job. */
static LatencyResult *add_result(const RowPlanner *planner, const LatencyRow *row, const char *target) {
    Plan *const plan = planner->plan;
    const Endpoint gpu = planner->gpu;
    const Api api = planner->api;
    LatencyResult *const result = row_add_result(row, plan->report);
    result->device = gpu;
    result->api = is_gpu(gpu) && api != latency_api(result) ? api : API_COUNT;
    text_assign(&result->target, "%s", target);
    if (row->section == SECTION_GPU && !is_gpu(gpu)) {
        gpu_choice_skip(plan->report, planner->request, &result->base);
    } else if (!can_measure(api, row)) {
        result_skip(&result->base, "%s cannot measure this; it needs %s", api_titles[api],
                    row->needs == API_RUNS_PTX ? "CUDA" : "CUDA or Vulkan");
    } else if (!result->derived) {
        Job *const job = plan_add_job(plan, &latency_benchmark, &result->base, api, gpu);
        job->activity = label("%s", row->name);
        job->passes = row_passes(row);
        job->extra_seconds = row->extra_seconds;
        job->resource =
            row->scope == ROW_PER_DIRECTORY || row->scope == ROW_PER_DAX_PATH ? text_copy(target) : NULL;
        result->peer = row->scope == ROW_PER_NVLINK_PEER ? nvlink_peer(plan->report, gpu, api) : NO_ENDPOINT;
        job->ranks[0].peer = result->peer;
    }
    return result;
}

static void add_curve(const RowPlanner *planner, const LatencyRow *row) {
    const Plan *const plan = planner->plan;
    const Endpoint gpu = planner->gpu;
    const uint64_t cache =
        is_gpu(gpu) ? report_device(plan->report, gpu)->cache_bytes : plan->cpu_layout.cache_bytes;
    const uint64_t last = row->section == SECTION_GPU && (!is_gpu(gpu) || !can_measure(planner->api, row))
                              ? CURVE_FIRST_BYTES
                              : CLAMP(cache * CURVE_CACHES, CURVE_LAST_MIN_BYTES, CURVE_LAST_MAX_BYTES);
    /* Two points an octave: each power of two, and one and a half times that. */
    for (uint64_t bytes = CURVE_FIRST_BYTES; bytes <= last; bytes += bytes / (bytes % 3 == 0 ? 3 : 2)) {
        add_result(planner, row, "")->bytes = bytes;
    }
}

/* With one core, the probe still gets one pair, so that it can say why it skips the row. */
static void add_core_pairs(const RowPlanner *planner, const LatencyRow *row) {
    for (int32_t to = 1; to < (int32_t)MAX(planner->plan->cpu_layout.cores, 2); to++) {
        for (int32_t from = 0; from < to; from++) {
            LatencyResult *const result = add_result(planner, row, "");
            result->from_core = from;
            result->to_core = to;
        }
    }
}

static void add_row(const RowPlanner *planner, const LatencyRow *row, const char *target) {
    if (row->scope == ROW_PER_SIZE) {
        add_curve(planner, row);
    } else if (row->scope == ROW_PER_CORE_PAIR) {
        add_core_pairs(planner, row);
    } else if (row->scope == ROW_PER_IDLE_STATE) {
        const IdleStates idle = idle_states(0);
        for (uint32_t i = 0; i < MAX(idle.count, 1); i++) {
            add_result(planner, row, idle.states[i].name.text);
        }
    } else {
        add_result(planner, row, target);
    }
}

/* Adds the section's rows that have an `index`-th target, and returns whether there were any. */
static bool add_rows(const RowPlanner *planner, Section section, size_t index) {
    const LatencyOptions *const options = &planner->request->ladder;
    bool any = false;
    FOR_EACH_ROW(row) {
        const TextList targets = targets_of(options, row->scope);
        /* A row without targets has one empty target. Loopback has it too, as the servers' baseline. */
        const size_t blanks = targets.count == 0 || row->scope == ROW_PER_SERVER;
        if (row->section == section && index < blanks + targets.count && is_wanted(options, row)) {
            add_row(planner, row, index < blanks ? "" : targets.items[index - blanks]);
            any = true;
        }
    }
    return any;
}

static void plan_rows(Plan *plan, const RunRequest *request) {
    const RowPlanner on_host = {plan, request, NO_ENDPOINT, API_CPU};
    /* Target by target, so that consecutive rows share one scratch file. */
    for (Section section = 0; section < SECTION_GPU; section++) {
        for (size_t index = 0; add_rows(&on_host, section, index); index++) {
        }
    }
    GpuChoice choices[DEVICE_MAX];
    const size_t count = gpu_choose(plan->report, request, choices);
    FOR_EACH(choice, choices, count) {
        add_rows(&(RowPlanner){plan, request, choice->gpu, choice->api}, SECTION_GPU, 0);
    }
}

/* Only skips count, since a fault or an interrupt has a finding of its own. */
static void report_if_unmet(Report *report, RowOption option, const char *value) {
    const Result *first = NULL;
    FOR_EACH_RESULT(result, report, as_latency) {
        const LatencyRow *const row = row_named(result->name);
        if (option.scope == ROW_ONCE
                ? row_matches(row, value)
                : row->scope == option.scope && (value[0] == '\0' || strcmp(result->target, value) == 0)) {
            if (result->base.cause != CAUSE_UNSUPPORTED && result->base.cause != CAUSE_NO_ROOM) {
                return;
            }
            first = first != NULL ? first : &result->base;
        }
    }
    if (first != NULL) {
        report_add_finding(report, FINDING_NOT_POSSIBLE, NO_ENDPOINT, NO_ENDPOINT,
                           "Nothing that --%s%s%s asked for could be measured: %s.", option.name,
                           value[0] != '\0' ? " " : "", value, first->reason);
    }
}

/* Adds a finding for each option whose rows were all skipped. */
static void report_unmet(Report *report, const LatencyOptions *options) {
    const size_t before = report->finding_count;
    FOR_EACH(option, target_options, COUNT_OF(target_options)) {
        const TextList targets = targets_of(options, option->scope);
        FOR_EACH(target, targets.items, targets.count) {
            report_if_unmet(report, *option, *target);
        }
    }
    if (options->cores) {
        report_if_unmet(report, (RowOption){"cores", ROW_PER_CORE_PAIR}, "");
    }
    /* --only is blamed only if no other option was. */
    for (size_t i = 0, found = report->finding_count; found == before && i < options->only.count; i++) {
        report_if_unmet(report, (RowOption){"only", ROW_ONCE}, options->only.items[i]);
    }
}

#define RECORD FoundSize
static FIELD_TABLE(found_size_fields, "found_size",
    {FIELD(bytes)},
    {FIELD(is_flat)});
#undef RECORD

static void prepare(const Plan *plan, Job *job) {
    (void)plan;
    const LatencyResult *const result = as_latency(job->results[0]);
    *(FoundSize *)job->params = (FoundSize){result->working_set_bytes, result->plateau.value};
}

static bool run(WorkerContext *worker, const void *params, void *record, Error *error) {
    LatencyResult *const result = record;
    const LatencyRow *const row = row_named(result->name);
    Probe probe = {worker,        &worker->host->topology,   row->params,
                   result,        .passes = row_passes(row), .found = *(const FoundSize *)params,
                   .error = error};
    const bool ok = row->measure(&probe);
    probe_release(&probe);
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
        result_skip(&derived->base, "%s", source->base.reason);
    }
    return source;
}

static void derive(const Report *report, LatencyResult *result) {
    const LatencyRow *const row = row_named(result->name);
    const LatencyResult *const from = find_source(report, result, row->from);
    const LatencyResult *const minus = row->minus != NULL ? find_source(report, result, row->minus) : NULL;
    const double value = from->base.summary.median - (minus != NULL ? minus->base.summary.median : 0);
    if (value <= 0) {
        result_skip(&result->base, "%s took no longer than %s; a virtual machine's topology may be fiction",
                    row->from, minus != NULL ? row->minus : "nothing");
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
    report_unmet(plan->report, &request->ladder);
}

const Benchmark latency_benchmark = {.name = "latency",
                                     .commands = BIT(RUN_LATENCY),
                                     .kind = &latency_kind,
                                     .params = &found_size_fields,
                                     .plan = plan_rows,
                                     .run = run,
                                     .check_request = check_request,
                                     .apis = apis,
                                     .uses_one_lane = uses_one_lane,
                                     .conclude = conclude,
                                     .prepare = prepare,
                                     .record = record_pass};
