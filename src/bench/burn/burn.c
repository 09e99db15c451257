/* Plans the burn, chooses each step, and gathers what the steps found. */
#include "bench/burn/burn.h"

#include "bench/burn/rate_history.h"
#include "model/result_lookup.h"

#include <math.h>
#include <string.h>

/* Long enough that the gap between batches costs under 1%, and short enough to stop at once. */
#define STEP_SECONDS 0.2
/* Even a short burn has every phase. */
#define LEAST_STEPS 20
/* The phases come round this often, so that each meets the GPU when it is hot. */
#define CYCLE_SECONDS 60

/* Where each phase ends, as a share of a cycle. It ends at full load, by which a burn is judged. */
static const struct {
    double end;
    BurnPhase phase;
} schedule[] = {
    {0.5, PHASE_FULL}, {0.6, PHASE_ARITHMETIC}, {0.7, PHASE_INVERSIONS}, {0.8, PHASE_SWING}, {1, PHASE_FULL}};

/* Of a step: a supply's capacitors, its regulator and its protection each answer on a scale of their own. */
static const double swing_shares[] = {0.05, 0.25, 1, 0.05, 0.5};

#define RECORD BurnTarget
static FIELD_TABLE(target_fields, "burn_target",
    {FIELD(ordinal)},
    {FIELD(is_shared)},
    {FIELD(is_hosts)},
    {FIELD(is_desktop)},
    {FIELD(kind)},
    {FIELD(host_rate)},
    {FIELD(peer)},
    {FIELD(peer_rate)},
    {FIELD(claim_seconds)});
#undef RECORD

#define RECORD BurnStep
static FIELD_TABLE(step_fields, "burn_step",
    {LIST(targets, count), .table = &target_fields},
    {FIELD(phase), CHOICES(burn_phase_names)},
    {FIELD(busy_seconds)},
    {FIELD(idle_seconds)},
    {FIELD(is_last)});
#undef RECORD

#define RECORD BurnOutcome
FIELD_TABLE(burn_outcome_fields, "burn_outcome",
    {FIELD(ordinal)},
    {FIELD(phase), CHOICES(burn_phase_names)},
    {FIELD(bytes)},
    {FIELD(rate)},
    {FIELD(teraflops)},
    {FIELD(host_bytes)},
    {FIELD(peer_bytes)},
    {FIELD(faults), .table = &memory_fault_fields},
    {FIELD(miscalculations)},
    {FIELD(link_corruption)},
    {FIELD(corrupt_peer)});
#undef RECORD

#define RECORD BurnReply
static FIELD_TABLE(reply_fields, "burn_reply",
    {LIST(outcomes, count), .table = &burn_outcome_fields},
    {FIELD(seconds)});
#undef RECORD

typedef struct {
    RateHistory rates, teraflops;
} BurnHistory;

typedef struct {
    Job base;
    const Report *report;
    Api api;
    BurnHistory histories[DEVICE_MAX]; /* by the result's place in the job */
} BurnJob;

extern const Benchmark burn_benchmark;

static void plan_burn(Plan *plan, const RunRequest *request) {
    (void)request;
    BurnJob *jobs[API_COUNT] = {NULL};
    const double seconds = plan->report->request.burn_seconds;
    FOR_EACH(device, plan->report->devices, seconds > 0 ? plan->report->device_count : 0) {
        const Api api = memory_test_api(plan->report, device);
        if (api == API_CPU) {
            continue;
        }
        BurnResult *const result = report_add_result(plan->report, result_new(&burn_kind));
        result->device = device->id;
        result->api = api;
        result->seconds = 0;
        if (jobs[api] == NULL) {
            jobs[api] = (BurnJob *)plan_add_job(plan, &burn_benchmark, NULL, api, NO_ENDPOINT);
            jobs[api]->report = plan->report;
            jobs[api]->api = api;
            jobs[api]->base.passes = 0;
            jobs[api]->base.rule = (StopRule){.duration = seconds, .in_steps = true};
        }
        job_add_result(&jobs[api]->base, &result->base);
        FOR_EACH_RESULT(test, plan->report, as_memory) {
            if (same_endpoint(test->device, device->id) && cause_is_fault(test->base.cause)) {
                result_skip(&result->base, "the test of its memory had already failed");
            }
        }
    }
}

static bool is_loaded(const BurnResult *result) {
    return result_is_ok(result) && !(result->stopped_celsius > 0);
}

static double sound_rate(const BurnJob *job, Endpoint from, Endpoint to) {
    const TransferResult *const cell = matrix_cell(job->report, job->api, from, to, NO_NODE);
    const TransferResult *const copy = judged_copy(job->report, from, to);
    const bool is_sound =
        cell != NULL && result_is_ok(cell) && copy != NULL && copy->path.flow.route != ROUTE_STAGED;
    return is_sound ? copy->base.summary.median : NAN;
}

/* NAN unless the link worked both ways when it was checked. */
static double link_rate(const BurnJob *job, Endpoint one, Endpoint other) {
    const double rates[] = {sound_rate(job, one, other), sound_rate(job, other, one)};
    return 2 / (1 / rates[0] + 1 / rates[1]);
}

/* Each step turns the ring of peers by one, so that every pair has its turn and each GPU one guest. */
static void choose_targets(const BurnJob *job, BurnStep *step) {
    const Device *loaded[DEVICE_MAX];
    size_t count = 0;
    FOR_EACH(result, job->base.results, job->base.result_count) {
        if (is_loaded(as_burn(*result))) {
            loaded[count++] = report_device(job->report, as_burn(*result)->device);
        }
    }
    CLEAR_RECORDS(step->targets, step->count, target_fields);
    for (size_t i = 0; i < count; i++) {
        const Device *const device = loaded[i];
        const Device *const peer =
            count > 1 ? loaded[(i + 1 + job->base.sampling.samples % (count - 1)) % count] : device;
        const double peer_rate = count > 1 ? link_rate(job, device->id, peer->id) : NAN;
        uint32_t kind = 0;
        while (kind < i && strcmp(loaded[kind]->name, device->name) != 0) {
            kind++;
        }
        *APPEND(step->targets, step->count) =
            (BurnTarget){.ordinal = device->ordinal.of[job->api],
                         .is_shared = gpu_memory_is_shared(device),
                         .is_hosts = device->integrated,
                         .is_desktop = gpu_market(device) != MARKET_DATA_CENTRE,
                         .kind = kind,
                         .host_rate = device->integrated ? NAN : link_rate(job, HOST, device->id),
                         .peer = peer_rate > 0 ? peer->ordinal.of[job->api] : NO_ORDINAL,
                         .peer_rate = peer_rate,
                         .claim_seconds = CLAIM_SECONDS / (double)count};
    }
}

static void prepare_step(const Plan *plan, Job *base) {
    (void)plan;
    BurnStep *const step = base->params;
    const double total = base->rule.duration;
    const double done = base->sampling.seconds;
    const double length = fmin(STEP_SECONDS, total / LEAST_STEPS);
    const double cycle = total / ceil(total / CYCLE_SECONDS);
    size_t entry = 0;
    while (entry + 1 < COUNT_OF(schedule) && fmod(done, cycle) >= schedule[entry].end * cycle) {
        entry++;
    }
    step->phase = schedule[entry].phase;
    const bool swings = step->phase == PHASE_SWING;
    step->busy_seconds =
        length * (swings ? swing_shares[base->sampling.samples % COUNT_OF(swing_shares)] : 1);
    step->idle_seconds = swings ? step->busy_seconds : 0;
    /* This step waits for the last one's batches before its own begin. */
    step->is_last = done + 2 * length >= total;
    choose_targets((const BurnJob *)base, step);
}

static size_t place_of(const BurnJob *job, Ordinal gpu) {
    size_t place = 0;
    while (place < job->base.result_count &&
           endpoint_ordinal(job->report, job->api, as_burn(job->base.results[place])->device) != gpu) {
        place++;
    }
    return place;
}

static void record_wrong_results(const BurnJob *job, BurnResult *result, const BurnOutcome *outcome) {
    Error error = {0};
    result->miscalculations += outcome->miscalculations;
    if (outcome->faults.words > 0) {
        record_merge(&memory_fault_fields, &result->faults, &outcome->faults);
        result_fail_with_faults(&result->base, &result->faults);
    } else if (outcome->link_corruption[0] != '\0') {
        const size_t peer = place_of(job, outcome->corrupt_peer);
        result->link_corrupted = true;
        result->peer = peer < job->base.result_count ? as_burn(job->base.results[peer])->device : NO_ENDPOINT;
        error_set(&error, CAUSE_CORRUPT, "%s", outcome->link_corruption);
        result_fail(&result->base, &error);
    } else if (outcome->miscalculations > 0) {
        error_set(&error, CAUSE_CORRUPT, "its arithmetic was wrong");
        result_fail(&result->base, &error);
    }
}

static void record_rates(BurnResult *result, BurnHistory *history, const BurnOutcome *outcome) {
    result->bytes = outcome->bytes;
    result->phase = outcome->phase;
    result->current_rate = outcome->rate;
    if (outcome->phase == PHASE_ARITHMETIC) {
        history_add(&history->teraflops, outcome->teraflops);
        result->teraflops = summarise(history->teraflops.points, history->teraflops.count).median;
    } else if (outcome->phase == PHASE_FULL) {
        history_add(&history->rates, outcome->rate);
        const RateTrend trend = history_trend(&history->rates);
        result->settled_rate = trend.settled;
        result->final_rate = trend.final;
        result->base.sample_count = 0;
        FOR_EACH(point, history->rates.points, history->rates.count) {
            result_add_sample(&result->base, *point);
        }
    }
}

static void record_step(Job *base, const Rank *rank, void *record, double seconds) {
    (void)rank;
    (void)seconds;
    BurnJob *const job = (BurnJob *)base;
    const BurnReply *const reply = record;
    const BurnStep *const step = base->params;
    /* The burn is over only when its last batches have been checked, and no GPU is left to load. */
    const double left = base->rule.duration - base->sampling.seconds;
    sampling_add_sample(&base->sampling, step->count == 0 ? left
                                         : step->is_last  ? reply->seconds
                                                          : fmin(reply->seconds, left / 2));
    FOR_EACH(result, base->results, base->result_count) {
        as_burn(*result)->seconds =
            is_loaded(as_burn(*result)) ? base->sampling.seconds : as_burn(*result)->seconds;
    }
    FOR_EACH(outcome, reply->outcomes, reply->count) {
        const size_t place = place_of(job, outcome->ordinal);
        BurnResult *const result = place < base->result_count ? as_burn(base->results[place]) : NULL;
        if (result != NULL && result_is_ok(result)) {
            result->host_bytes += outcome->host_bytes;
            result->peer_bytes += outcome->peer_bytes;
            if (outcome->rate > 0) {
                record_rates(result, &job->histories[place], outcome);
            }
            record_wrong_results(job, result, outcome);
        }
    }
}

static bool drop_from_burn(Job *base, Ordinal gpu, const Error *error) {
    const size_t place = place_of((const BurnJob *)base, gpu);
    if (place == base->result_count || !result_is_ok(base->results[place])) {
        return false;
    }
    result_fail(base->results[place], error);
    return true;
}

/* A burn that ended in its first step has no figure. */
static void finish_burn(const Plan *plan, Job *job) {
    (void)plan;
    FOR_EACH(result, job->results, job->result_count) {
        (*result)->cut_short = false; /* its `seconds` say how short */
        if ((*result)->sample_count == 0) {
            Error error = {0};
            error_set(&error, as_burn(*result)->stopped_celsius > 0 ? CAUSE_UNSUPPORTED : CAUSE_STOPPED,
                      "it ended before a rate was measured");
            result_fail(*result, &error);
        }
    }
}

const Benchmark burn_benchmark = {.name = "burn",
                                  .commands = BIT(RUN_CHECK),
                                  .runs_last = true,
                                  .kind = &burn_kind,
                                  .params = &step_fields,
                                  .plan = plan_burn,
                                  .run = burn_run_step,
                                  .job_size = sizeof(BurnJob),
                                  .reply = &reply_fields,
                                  .prepare = prepare_step,
                                  .record = record_step,
                                  .drop_gpu = drop_from_burn,
                                  .finish = finish_burn};
