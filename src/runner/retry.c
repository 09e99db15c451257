#include "runner/retry.h"

#include "bench/transfer/check_plan.h"
#include "os/system.h"
#include "runner/telemetry.h"

#include <stdlib.h>

/* Lets a neighbour's burst pass before the second look. */
#define PAUSE_SECONDS 0.25

static Result *results_of(const Plan *plan, const Job *job) {
    return &plan->report->results[job->first_result];
}

/* Only a job that is slow and otherwise whole: wrong data is never given a second chance. */
static bool deserves_second_look(const Plan *plan, const Job *job) {
    bool suspect = false;
    for (const Result *result = results_of(plan, job); result < results_of(plan, job) + job->result_count;
         result++) {
        if (!result_is_ok(result)) {
            return false;
        }
        suspect = suspect || result->suspect;
    }
    return suspect;
}

/* What a job had before it was measured again. */
typedef struct {
    bool is_spent;   /* it has had its second look */
    Result *results; /* NULL unless that look is under way */
    double *totals;
    size_t total_count;
} FirstLook;

static void set_aside(Plan *plan, Job *job, FirstLook *first) {
    *first = (FirstLook){true, allocate(job->result_count, sizeof(Result)), job->totals, job->total_count};
    for (uint32_t i = 0; i < job->result_count; i++) {
        first->results[i] = results_of(plan, job)[i];
        results_of(plan, job)[i].samples = NULL;
    }
    job->totals = NULL;
    plan_restart(plan, job);
}

/* Of two looks, the better stands: a machine cannot be made faster by accident. A fault stands too. */
static bool first_stands(const Result *first, const Result *second, uint32_t count) {
    bool is_whole = true;
    for (uint32_t i = 0; i < count; i++) {
        if (cause_is_fault(second[i].cause)) {
            return false;
        }
        is_whole = is_whole && result_is_ok(&second[i]);
    }
    return !is_whole ||
           (count > 1 ? first->total > second->total : first->summary.median > second->summary.median);
}

static void keep_better(const Plan *plan, Job *job, FirstLook *first) {
    Result *const second = results_of(plan, job);
    const bool restore = first_stands(first->results, second, job->result_count);
    for (uint32_t i = 0; i < job->result_count; i++) {
        const Result dropped = restore ? second[i] : first->results[i];
        second[i] = restore ? first->results[i] : second[i];
        free(dropped.samples);
        free(dropped.reason);
    }
    free(restore ? job->totals : first->totals);
    if (restore) {
        job->totals = first->totals;
        job->total_count = first->total_count;
    }
    free(first->results);
    first->results = NULL;
}

/* Returns whether anything was measured again. */
static bool look_again(Session *session, Plan *plan, FirstLook *firsts) {
    bool any = false;
    for (size_t i = 0; i < plan->job_count; i++) {
        if (!firsts[i].is_spent && deserves_second_look(plan, &plan->jobs[i])) {
            set_aside(plan, &plan->jobs[i], &firsts[i]);
            any = true;
        }
    }
    if (!any) {
        return false;
    }
    os_sleep(PAUSE_SECONDS);
    session_measure(session, plan);
    for (size_t i = 0; i < plan->job_count; i++) {
        if (firsts[i].results != NULL) {
            keep_better(plan, &plan->jobs[i], &firsts[i]);
        }
    }
    return true;
}

void session_check(Session *session, const Expectations *expectations, bool shuns_peer_access) {
    vitals_wait_until_idle(session);
    Plan plan = {.report = session->report, .shape = &session->shape, .shuns_peer_access = shuns_peer_access};
    plan_checkup(&plan);
    session_measure(session, &plan);
    const size_t planned = plan.job_count;
    plan_staged_comparisons(&plan);
    if (plan.job_count > planned) {
        session_measure(session, &plan);
    }
    /* Clearing one path can cast suspicion on others, which its finding had accounted for. */
    FirstLook *const firsts = allocate(plan.job_count, sizeof *firsts);
    do {
        judge(session->report, expectations);
    } while (look_again(session, &plan, firsts));
    free(firsts);
    plan_free(&plan);
}
