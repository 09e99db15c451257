/* On GPUs that share NVLink switches, copies can work while multicast, and so NCCL, cannot start. */
#include "bench/common/benchmark.h"
#include "model/multicast_result.h"
#include "model/result_lookup.h"

typedef struct {
    Ordinal *ordinals;
    size_t count;
} MulticastParams;

#define RECORD MulticastParams
static FIELD_TABLE(params_fields, "multicast_params",
    {LIST(ordinals, count), .most = DEVICE_MAX});

extern const Benchmark multicast_benchmark;

static bool takes_part(const Device *device, Api api) {
    return device->selected && device_has_api(device, api) && reaches_nvlink_switch(&device->links) &&
           !gpu_is_slice(device) && !gpu_is_busy(device);
}

static void plan_multicast(Plan *plan, const RunRequest *request) {
    Report *const report = plan->report;
    const Api api = api_with(API_USES_NVLINK);
    size_t count = 0;
    FOR_EACH_DEVICE(device, report) {
        count += takes_part(device, api);
    }
    if (count < 2 || request->routes == BIT(ROUTE_STAGED) || report->host.confidential) {
        return;
    }
    MulticastResult *const result = report_add_result(report, result_new(&multicast_kind));
    result->gpus = (uint32_t)count;
    Job *const job = plan_add_job(plan, &multicast_benchmark, &result->base, api, NO_ENDPOINT);
    MulticastParams *const params = job->params;
    FOR_EACH_DEVICE(device, report) {
        if (takes_part(device, api)) {
            *APPEND(job->gpus, job->gpu_count) = device->id;
            *APPEND(params->ordinals, params->count) = device->ordinal.of[api];
        }
    }
}

static bool run_multicast(WorkerContext *worker, const void *record, void *result, Error *error) {
    const MulticastParams *const params = record;
    FOR_EACH(gpu, params->ordinals, params->count) {
        if (!worker_open_gpu(worker, *gpu, error)) {
            return false;
        }
    }
    worker_begin_step(worker, STEP_ROUTING);
    if (!worker->driver->backend->bind_multicast(worker->driver, params->ordinals, (uint32_t)params->count,
                                                 error)) {
        return false;
    }
    result_add_sample(result, (double)params->count);
    return true;
}

const Benchmark multicast_benchmark = {.name = "multicast",
                                       .commands = BIT(RUN_CHECK),
                                       .kind = &multicast_kind,
                                       .params = &params_fields,
                                       .plan = plan_multicast,
                                       .run = run_multicast};
