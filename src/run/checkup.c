#include "run/checkup.h"

#include "os/system.h"
#include "plan/checkup.h"
#include "run/vitals.h"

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

/* Of two looks, the better stands: a machine cannot be made faster by accident. A fault in either stands too.
 */
static void keep_better(Result *second, Result *first, uint32_t count) {
    const bool was_faster =
        count > 1 ? first->total > second->total : first->summary.median > second->summary.median;
    bool has_fault = false;
    bool is_whole = true;
    for (uint32_t i = 0; i < count; i++) {
        has_fault = has_fault || cause_is_fault(second[i].cause);
        is_whole = is_whole && result_is_ok(&second[i]);
    }
    for (uint32_t i = 0; i < count; i++) {
        const bool restore = !has_fault && (was_faster || !is_whole);
        const Result dropped = restore ? second[i] : first[i];
        second[i] = restore ? first[i] : second[i];
        free(dropped.samples);
        free(dropped.reason);
    }
}

static void look_again(Session *session, Plan *plan) {
    Report *const report = plan->report;
    const size_t job_count = plan->job_count;
    Result *const firsts = allocate(report->result_count, sizeof *firsts);
    bool *const repeated = allocate(job_count, sizeof *repeated);
    bool any = false;
    for (size_t i = 0; i < job_count; i++) {
        Job *const job = &plan->jobs[i];
        repeated[i] = deserves_second_look(plan, job);
        for (uint32_t k = 0; repeated[i] && k < job->result_count; k++) {
            Result *const result = &results_of(plan, job)[k];
            firsts[job->first_result + k] = *result;
            result->samples = NULL;
        }
        if (repeated[i]) {
            plan_restart(plan, job);
            any = true;
        }
    }
    os_sleep(any ? PAUSE_SECONDS : 0);
    plan_staged_comparisons(plan);
    session_measure(session, plan);
    for (size_t i = 0; i < job_count; i++) {
        if (repeated[i]) {
            keep_better(results_of(plan, &plan->jobs[i]), &firsts[plan->jobs[i].first_result],
                        plan->jobs[i].result_count);
        }
    }
    free(repeated);
    free(firsts);
}

void session_check(Session *session, const Expectations *expectations) {
    vitals_wait_until_idle(session);
    Plan plan = {.report = session->report, .shape = &session->shape};
    plan_checkup(&plan);
    session_measure(session, &plan);
    judge(session->report, expectations);
    look_again(session, &plan);
    plan_free(&plan);
}
