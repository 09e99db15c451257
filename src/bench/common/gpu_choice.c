#include "bench/common/gpu_choice.h"

#include "inventory/inventory.h"
#include "model/cuda_facts.h"
#include "model/result_lookup.h"

#define GPU_APIS (BIT(API_CPU) - 1)

/* A GPU's number depends on the APIs that are started, so a number alone must start no more of them. */
static bool needs_another_api(const RunRequest *request, Api api) {
    bool needs = false;
    FOR_EACH(selector, request->devices.items, request->devices.count) {
        needs |=
            selector->kind != SELECT_NUMBER && !(selector->kind == SELECT_API_NUMBER && selector->api == api);
    }
    return needs;
}

uint32_t gpu_choice_apis(const RunRequest *request) {
    const Api first = api_with(API_RUNS_PTX);
    const uint32_t allowed = request_apis(request) & GPU_APIS;
    /* Where CUDA has a GPU to offer, another driver would only cost time. --no-cuda alone keeps off the GPU.
     */
    const bool first_serves =
        (allowed & BIT(first)) == 0 || request->devices.count > 0 || nodes_count_nvidia_gpus() > 0;
    return request->apis == 0 && first_serves && !needs_another_api(request, first) ? allowed & BIT(first)
                                                                                    : allowed;
}

/* API_CPU if no GPU API lists it. Only those that the request allows have been started. */
static Api api_for(const Device *device) {
    Api api = 0;
    while (api < API_CPU && !device_has_api(device, api)) {
        api++;
    }
    return api;
}

static bool is_taken(const Device *device) {
    return cuda_is_prohibited(device) || gpu_is_busy(device);
}

/* A card comes before a GPU within the CPU, then one that is free, the API that can measure more, and quicker
 * memory. */
static bool is_better(const Device *a, const Device *b) {
    const double leads[] = {b->software - a->software, b->integrated - a->integrated,
                            is_taken(b) - is_taken(a), (int)api_for(b) - (int)api_for(a),
                            a->memory_limit > 0 && b->memory_limit > 0
                                ? a->memory_limit - b->memory_limit
                                : (double)a->memory_bytes - (double)b->memory_bytes};
    FOR_EACH(lead, leads, COUNT_OF(leads)) {
        if (*lead != 0) {
            return *lead > 0;
        }
    }
    return false;
}

size_t gpu_choose(const Report *report, const RunRequest *request, GpuChoice choices[DEVICE_MAX]) {
    const bool are_named = request->devices.count > 0;
    choices[0] = (GpuChoice){NO_ENDPOINT, api_with(API_RUNS_PTX)};
    size_t count = 0;
    FOR_EACH_DEVICE(device, report) {
        /* A software device's figures are the CPU's, so it has to be asked for. */
        const bool is_wanted = device->selected && (!device->software || are_named || request->apis != 0);
        if (!is_wanted || api_for(device) == API_CPU) {
            continue;
        }
        if (are_named || count == 0) {
            choices[count++] = (GpuChoice){device->id, api_for(device)};
        } else if (is_better(device, report_device(report, choices[0].gpu))) {
            choices[0] = (GpuChoice){device->id, api_for(device)};
        }
    }
    return MAX(count, 1);
}

static void add_why_no_gpu(const char **reason, const Report *report, Api api) {
    const SourceState *const state = &report->sources[api];
    text_extend(reason, "; %s: ", api_titles[api]);
    if (!state->tried || state->cause != CAUSE_NONE) {
        text_extend(reason, "%s", state->tried ? state->reason : "turned off");
        return;
    }
    FOR_EACH_DEVICE(device, report) {
        if (device->selected && device->software && device_has_api(device, api)) {
            text_extend(reason, "only a software device, which --api %s or --device %s:%d can ask for",
                        api_names[api], api_names[api], device->ordinal.of[api]);
            return;
        }
    }
    text_extend(reason, "none of its GPUs is selected");
}

void gpu_choice_skip(const Report *report, const RunRequest *request, Result *result) {
    const uint32_t named = request->apis & GPU_APIS;
    const char *reason = text_copy("needs a GPU");
    for (Api api = 0; api < API_CPU; api++) {
        if (report->sources[api].tried || (named == 0 && api_can(api, API_RUNS_PTX))) {
            add_why_no_gpu(&reason, report, api);
        }
    }
    result_skip(result, "%s", reason);
    text_free(reason);
}
