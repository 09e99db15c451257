#include "bench/common/plan.h"

#include "bench/common/benchmark.h"

#include <math.h>
#include <stdlib.h>

Job *plan_add_job(Plan *plan, const Benchmark *benchmark, Result *result, Api api, Endpoint gpu) {
    Job *const job = *APPEND(plan->jobs, plan->job_count) =
        allocate(1, MAX(benchmark->job_size, sizeof *job));
    *job = (Job){.benchmark = benchmark,
                 .params = record_new(benchmark->params),
                 .passes = 1,
                 .deadline = INFINITY,
                 .activity = excerpt(benchmark->name)};
    job_add_rank(job, result, api, gpu);
    return job;
}

void job_add_result(Job *job, Result *result) {
    bool is_new = result != NULL;
    FOR_EACH(known, job->results, job->result_count) {
        is_new = is_new && *known != result;
    }
    if (is_new) {
        *APPEND(job->results, job->result_count) = result;
    }
}

Rank *job_add_rank(Job *job, Result *result, Api api, Endpoint gpu) {
    job_add_result(job, result);
    Rank *const rank = APPEND(job->ranks, job->rank_count);
    *rank = (Rank){.api = api, .gpu = gpu, .result = result};
    return rank;
}

void job_restart(Job *job) {
    job->sampling = (SamplingState){0};
    job->done = false;
    job->total_count = 0;
    FOR_EACH(result, job->results, job->result_count) {
        (*result)->sample_count = 0;
    }
}

void plan_free(Plan *plan) {
    for (size_t i = 0; i < plan->job_count; i++) {
        Job *const job = plan->jobs[i];
        FOR_EACH(rank, job->ranks, job->rank_count) {
            json_decref(rank->planned);
        }
        record_delete(job->benchmark->params, job->params);
        free(job->ranks);
        free(job->results);
        free(job->resource);
        free(job->gpus);
        free(job->totals);
        free(job);
    }
    free(plan->jobs);
}

void result_skip(Result *result, const char *format, ...) {
    Error error = {.cause = CAUSE_UNSUPPORTED};
    WITH_ARGUMENTS(format, text_vset(error.text, sizeof error.text, format, arguments));
    result_fail(result, &error);
}

void result_merge_pass(Result *result, const Result *pass) {
    record_merge(result->kind->fields, result, pass);
    FOR_EACH(sample, pass->samples, pass->sample_count) {
        result_add_sample(result, *sample);
    }
}

Api api_with(ApiCapability capability) {
    Api api = 0;
    while (api < API_CPU && !api_can(api, capability)) {
        api++;
    }
    return api;
}

size_t plan_selected_gpus(const Plan *plan, Api api, Endpoint gpus[DEVICE_MAX]) {
    size_t count = 0;
    FOR_EACH_DEVICE(device, plan->report) {
        if (device->selected && device_has_api(device, api)) {
            gpus[count++] = device->id;
        }
    }
    return count;
}
