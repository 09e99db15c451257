/* The runner, with real worker processes and a benchmark of its own: ranks, failures, deadlines and retries.
 */
#include "bench/benchmarks.h"
#include "os/system.h"
#include "runner/session.h"
#include "runner/telemetry.h"
#include "runner/worker.h"
#include "unit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define RANKS 3
/* Only ends a test that is stuck. */
#define STUCK_SECONDS 60

typedef enum { BEHAVE_WELL, BEHAVE_SKIP, BEHAVE_FAIL, BEHAVE_CRASH, BEHAVE_HANG } Behaviour;

typedef struct {
    Result base;
    uint32_t process, rank_count;
} RankResult;

typedef struct {
    const char *folder; /* where the ranks meet, or empty */
    Behaviour of_rank_1, of_others;
    double value; /* each rank's sample is this plus its rank */
} RankParams;

#define RECORD RankResult
static FIELD_TABLE(result_fields, "ranks",
    {FIELD(process)},
    {FIELD(rank_count)});
#undef RECORD

#define RECORD RankParams
static FIELD_TABLE(params_fields, "rank_params",
    {FIELD(folder)},
    {FIELD(of_rank_1)},
    {FIELD(of_others)},
    {FIELD(value)});

static const ResultKind rank_kind = {
    .test = "ranks", .unit = "GB/s", .higher_is_better = true, .fields = &result_fields};

static Label rank_file(const char *folder, uint32_t rank) {
    return label("%s/%u", folder, rank);
}

/* Returns only once every rank is running. */
static void meet(const char *folder, const WorkerContext *worker) {
    fclose(fopen(rank_file(folder, worker->rank).text, "w"));
    for (uint32_t rank = 0; rank < worker->rank_count; rank++) {
        while (access(rank_file(folder, rank).text, F_OK) != 0) {
            os_sleep(0.001);
        }
    }
}

static bool run(WorkerContext *worker, const void *record, void *pass, Error *error) {
    const RankParams *const params = record;
    RankResult *const result = pass;
    if (params->folder[0] != '\0') {
        meet(params->folder, worker);
    }
    switch (worker->rank == 1 ? params->of_rank_1 : params->of_others) {
    case BEHAVE_SKIP:
        return FAIL(error, CAUSE_UNSUPPORTED, "not here");
    case BEHAVE_FAIL:
        return FAIL(error, CAUSE_FAILED, "the link broke");
    case BEHAVE_CRASH:
        return raise(SIGKILL) == 0;
    case BEHAVE_HANG:
        return pause() == 0;
    default:
        result->process = (uint32_t)getpid();
        result->rank_count = worker->rank_count;
        result_add_sample(&result->base, params->value + worker->rank);
        return true;
    }
}

static void plan_one_job(Plan *plan, const RunRequest *request);

static const Benchmark rank_benchmark = {.name = "ranks",
                                         .commands = BIT(RUN_CHECK),
                                         .kind = &rank_kind,
                                         .params = &params_fields,
                                         .plan = plan_one_job,
                                         .run = run};

/* Takes the place of the product's table. */
const Benchmark *const benchmarks[] = {&rank_benchmark, NULL};

static Report report;
static Session session;

static Result *add_result(void) {
    return report_add_result(&report, result_new(&rank_kind));
}

static Job *add_job(uint32_t ranks, bool share_a_result, Behaviour of_rank_1, Behaviour of_others) {
    Job *const job = plan_add_job(&session.plan, &rank_benchmark, add_result(), API_CPU, NO_ENDPOINT);
    while (job->rank_count < ranks) {
        job_add_rank(job, share_a_result ? job->results[0] : add_result(), API_CPU, NO_ENDPOINT);
    }
    *(RankParams *)job->params = (RankParams){no_text, of_rank_1, of_others, 10};
    return job;
}

static void plan_one_job(Plan *plan, const RunRequest *request) {
    (void)plan;
    (void)request;
    add_job(1, false, BEHAVE_WELL, BEHAVE_WELL);
}

static void open_session(double step_seconds) {
    report_init(&report, "check");
    session_open(&session, &report, BIT(API_CPU), false,
                 (RunLimits){.step_seconds = step_seconds, .deadline = INFINITY});
}

static void close_session(void) {
    session_close(&session);
    report_free(&report);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static uint32_t process_of(const Result *result) {
    return ((const RankResult *)result)->process;
}

TEST(the_ranks_of_a_job_run_at_once_in_workers_of_their_own) {
    char folder[] = "/tmp/busmeter-ranks-XXXXXX";
    assert_non_null(mkdtemp(folder));
    open_session(STUCK_SECONDS);
    Job *const job = add_job(RANKS, false, BEHAVE_WELL, BEHAVE_WELL);
    text_assign(&((RankParams *)job->params)->folder, "%s", folder);
    session_measure(&session);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        assert_int_equal(remove(rank_file(folder, rank).text), 0);
        assert_close(job->results[rank]->summary.median, 10 + rank);
        assert_int_equal(((RankResult *)job->results[rank])->rank_count, RANKS);
        assert_int_not_equal(process_of(job->results[rank]), process_of(job->results[(rank + 1) % RANKS]));
    }
    assert_int_equal(remove(folder), 0);
    close_session();
}

TEST(ranks_that_share_a_result_pool_their_samples) {
    open_session(STUCK_SECONDS);
    Job *const job = add_job(RANKS, true, BEHAVE_WELL, BEHAVE_WELL);
    job->passes = 2;
    session_measure(&session);
    assert_int_equal(job->result_count, 1);
    assert_int_equal(job->results[0]->sample_count, 2 * RANKS);
    assert_close(job->results[0]->summary.median, 11);
    close_session();
}

/* The next job uses the same handles, so it succeeds only if the ranks that were left waiting were ended. */
static void expect_failure(double step_seconds, Behaviour of_rank_1, Behaviour of_others, Cause cause,
                           const char *reason) {
    open_session(step_seconds);
    const Job *const failing = add_job(RANKS, false, of_rank_1, of_others);
    Job *const next = add_job(RANKS, false, BEHAVE_WELL, BEHAVE_WELL);
    next->extra_seconds = STUCK_SECONDS;
    session_measure(&session);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        assert_int_equal(failing->results[rank]->cause, cause);
        assert_string_equal(failing->results[rank]->reason, reason);
        assert_true(isnan(failing->results[rank]->summary.median));
        assert_close(next->results[rank]->summary.median, 10 + rank);
    }
    close_session();
}

TEST(a_failed_rank_ends_its_job_and_no_other) {
    expect_failure(STUCK_SECONDS, BEHAVE_FAIL, BEHAVE_HANG, CAUSE_FAILED, "rank 1: the link broke");
    expect_failure(STUCK_SECONDS, BEHAVE_SKIP, BEHAVE_HANG, CAUSE_UNSUPPORTED, "rank 1: not here");
    expect_failure(STUCK_SECONDS, BEHAVE_CRASH, BEHAVE_HANG, CAUSE_CRASHED,
                   "rank 1: the CPU worker died while measuring (Killed)");
}

TEST(a_hung_rank_voids_the_figures_of_the_others) {
    expect_failure(2, BEHAVE_HANG, BEHAVE_WELL, CAUSE_HUNG, "rank 1: no answer within 2 s while measuring");
}

TEST(the_deadline_of_a_job_stops_no_other) {
    open_session(STUCK_SECONDS);
    Job *const late = add_job(RANKS, true, BEHAVE_HANG, BEHAVE_WELL);
    const Job *const next = add_job(1, false, BEHAVE_WELL, BEHAVE_WELL);
    late->deadline = os_now() + 0.2;
    session_measure(&session);
    assert_int_equal(late->results[0]->cause, CAUSE_STOPPED);
    assert_non_null(strstr(late->results[0]->reason, "the job reached its deadline"));
    assert_close(next->results[0]->summary.median, 10);
    close_session();
}

TEST(a_worker_that_exits_beside_a_stage_is_replaced_for_the_next) {
    open_session(STUCK_SECONDS);
    const Job *const before = add_job(2, false, BEHAVE_WELL, BEHAVE_WELL);
    Job *const beside = add_job(1, false, BEHAVE_WELL, BEHAVE_WELL);
    beside->stage = 1;
    beside->overlaps_exits = true;
    session_measure(&session);
    assert_int_equal(process_of(beside->results[0]), process_of(before->results[0]));
    assert_int_equal(kill((pid_t)process_of(before->results[1]), 0), -1);
    const Job *const after = add_job(2, false, BEHAVE_WELL, BEHAVE_WELL);
    session_measure(&session);
    assert_close(after->results[1]->summary.median, 11);
    close_session();
}

static RankParams retry_params;

static void suspect_everything(Report *judged) {
    judged->results[0]->suspect = true;
    *(RankParams *)session.plan.jobs[0]->params = retry_params;
}

/* The first attempt gives 10. */
static const Result *retry_with(Behaviour behaviour, double value) {
    retry_params = (RankParams){no_text, behaviour, behaviour, value};
    open_session(STUCK_SECONDS);
    session_run(&session,
                &(RunRequest){.command = RUN_CHECK, .vulkan_group = NO_GROUP, .dxgi_adapter = NO_GROUP},
                suspect_everything);
    assert_int_equal(report.results[0]->discarded_count, 1);
    return report.results[0];
}

TEST(a_retry_keeps_the_better_attempt_and_records_the_other) {
    for (int second = 5; second <= 20; second += 15) {
        const Result *const result = retry_with(BEHAVE_WELL, second);
        assert_close(result->summary.median, MAX(10, second));
        assert_int_equal(result->sample_count, 1);
        assert_close(result->discarded[0].value, MIN(10, second));
        assert_int_equal(result->discarded[0].samples, 1);
        close_session();
    }
}

TEST(a_fault_in_a_retry_is_kept_and_a_skip_is_not) {
    const Result *result = retry_with(BEHAVE_FAIL, 20);
    assert_int_equal(result->cause, CAUSE_FAILED);
    assert_close(result->discarded[0].value, 10);
    close_session();

    result = retry_with(BEHAVE_SKIP, 20);
    assert_true(result_is_ok(result));
    assert_close(result->summary.median, 10);
    assert_true(isnan(result->discarded[0].value));
    assert_string_equal(result->discarded[0].reason, "not here");
    close_session();
}

TEST(long_telemetry_is_thinned_evenly) {
    report_init(&report, "check");
    TelemetryRecorder recorder = {.report = &report};
    GpuReading reading = {.gpu = report_add_device(&report)->id};
    for (int i = 0; i < 3 * TELEMETRY_POINTS_MAX; i++) {
        reading.status.power_watts = real_fact(true, i);
        telemetry_record(&recorder, reading.gpu, i, &reading.status, NULL);
    }
    const Telemetry *const telemetry = &report.telemetry[0];
    assert_int_equal(telemetry->seconds.count, 3 * TELEMETRY_POINTS_MAX / 4);
    assert_int_equal(telemetry->power_watts.count, telemetry->seconds.count);
    for (size_t i = 0; i < telemetry->seconds.count; i++) {
        assert_close(telemetry->seconds.values[i], 4 * (double)i);
        assert_close(telemetry->power_watts.values[i], 4 * (double)i);
    }
    report_free(&report);
}

TEST(a_message_keeps_every_digit_and_a_damaged_one_is_refused) {
    Message message = message_new(MESSAGE_DONE, NULL, NULL);
    *APPEND(message.samples, message.sample_count) = 1.0 / 3;
    size_t bytes = 0;
    char *const encoded = message_encode(&message, &bytes);
    assert_int_equal(message_length(encoded), bytes - MESSAGE_HEADER_BYTES);
    assert_true(message_decode(encoded + MESSAGE_HEADER_BYTES, bytes - MESSAGE_HEADER_BYTES, &message));
    assert_true(message.kind == MESSAGE_DONE && message.sample_count == 1 && message.samples[0] == 1.0 / 3);
    message_free(&message);
    free(encoded);

    assert_int_equal(message_length("\xff\xff\xff\x7f"), 0);
    const char *const damaged[] = {
        "", "[]", "{}", "{\"type\":\"done\"", "{\"type\":\"later\"}", "{\"type\":\"done\",\"samples\":1}"};
    FOR_EACH(text, damaged, COUNT_OF(damaged)) {
        assert_false(message_decode(*text, strlen(*text), &message));
        message_free(&message);
    }
}

int main(int count, char **arguments) {
    os_init(&count, &arguments);
    if (count == 3 && strcmp(arguments[1], WORKER_FLAG) == 0) {
        return worker_main(arguments[2]);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ranks_of_a_job_run_at_once_in_workers_of_their_own),
        cmocka_unit_test(ranks_that_share_a_result_pool_their_samples),
        cmocka_unit_test(a_failed_rank_ends_its_job_and_no_other),
        cmocka_unit_test(a_hung_rank_voids_the_figures_of_the_others),
        cmocka_unit_test(the_deadline_of_a_job_stops_no_other),
        cmocka_unit_test(a_worker_that_exits_beside_a_stage_is_replaced_for_the_next),
        cmocka_unit_test(a_retry_keeps_the_better_attempt_and_records_the_other),
        cmocka_unit_test(a_fault_in_a_retry_is_kept_and_a_skip_is_not),
        cmocka_unit_test(long_telemetry_is_thinned_evenly),
        cmocka_unit_test(a_message_keeps_every_digit_and_a_damaged_one_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
