/* For the benchmarks that use one GPU unless several are named: which GPU, and through which API. */
#pragma once

#include "bench/common/plan.h"
#include "bench/common/run_request.h"

typedef struct {
    Endpoint gpu; /* NO_ENDPOINT if there is none */
    Api api;
} GpuChoice;

/* The GPU APIs to start, a bit each. */
uint32_t gpu_choice_apis(const RunRequest *request);

/* The GPUs that were named or else the best, each with the first API that lists it. Returns how many, which
 * is one where there is none. */
size_t gpu_choose(const Report *report, const RunRequest *request, GpuChoice choices[DEVICE_MAX]);

/* Skips a result for want of a GPU, with what each API said. */
void gpu_choice_skip(const Report *report, const RunRequest *request, Result *result);
