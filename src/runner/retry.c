#include "runner/retry.h"

#include <math.h>
#include <stdlib.h>

/* Wrong data is never retried: a second copy that arrives intact would not excuse the first. */
static bool deserves_retry(const Job *job) {
    bool suspect = false;
    FOR_EACH(result, job->results, job->result_count) {
        if (!result_is_ok(*result) || (*result)->discarded_count > 0) {
            return false;
        }
        suspect = suspect || (*result)->suspect;
    }
    return suspect;
}

/* Gives `to` the fields, samples and summary of `from`, which must have a figure. */
static void move_measurement(Result *to, Result *from) {
    const FieldTable *const fields = from->kind->fields;
    FOR_EACH(field, fields->fields, fields->count) {
        field_clear(field, to);
    }
    record_merge(fields, to, from);
    free(to->samples);
    to->samples = from->samples;
    to->sample_count = from->sample_count;
    to->summary = from->summary;
    to->cause = CAUSE_NONE;
    to->error_code = 0;
    text_assign(&to->reason, "%s", "");
    from->samples = NULL;
}

static double job_total(const Job *job) {
    return job->result_count > 1 ? summarise(job->totals, job->total_count).median : NAN;
}

static void save_and_restart(Job *job) {
    Job *const first = job->first_attempt = allocate(1, sizeof *first);
    first->totals = job->totals;
    first->total_count = job->total_count;
    job->totals = NULL;
    FOR_EACH(result, job->results, job->result_count) {
        move_measurement(*APPEND(first->results, first->result_count) = result_new((*result)->kind), *result);
    }
    job_restart(job);
}

bool retry_begin(Job *job) {
    if (job->first_attempt != NULL || !deserves_retry(job)) {
        return false;
    }
    save_and_restart(job);
    Job *const evidence = job->evidence;
    if (evidence != NULL && evidence->first_attempt == NULL && result_is_ok(evidence->results[0])) {
        evidence->keeps_latest = true;
        save_and_restart(evidence);
    }
    return true;
}

/* Keep the better figure, since noise only ever makes one worse. If the retry hit a fault, keep that. */
static bool first_is_kept(const Job *first, const Job *second) {
    bool is_whole = true;
    FOR_EACH(result, second->results, second->result_count) {
        if (cause_is_fault((*result)->cause)) {
            return false;
        }
        is_whole = is_whole && result_is_ok(*result);
    }
    const double lead = isnan(job_total(first))
                            ? first->results[0]->summary.median - second->results[0]->summary.median
                            : job_total(first) - job_total(second);
    return !is_whole ||
           (!second->keeps_latest && (first->results[0]->kind->higher_is_better ? lead > 0 : lead < 0));
}

void retry_end(Job *job) {
    Job *const first = job->first_attempt;
    if (first == NULL) {
        return;
    }
    const bool restore = first_is_kept(first, job);
    const Job *const loser = restore ? job : first;
    const double total = job_total(loser);
    for (size_t i = 0; i < job->result_count; i++) {
        const Result *const lost = loser->results[i];
        Result *const result = job->results[i];
        *APPEND(result->discarded, result->discarded_count) =
            (Attempt){lost->summary.median, result_is_ok(lost) ? total : NAN, lost->sample_count,
                      text_copy(lost->reason)};
        if (restore) {
            move_measurement(result, first->results[i]);
        }
        result_free(first->results[i]);
    }
    free(loser->totals);
    if (restore) {
        job->totals = first->totals;
        job->total_count = first->total_count;
    }
    free(first->results);
    free(first);
    job->first_attempt = NULL;
}
