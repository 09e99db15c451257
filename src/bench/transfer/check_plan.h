/* What `busmeter check` measures. */
#pragma once

#include "bench/transfer/plan.h"

/* The APIs that a check needs, a bit each. */
uint32_t check_apis(const RunRequest *request);

/* Host links, GPU memory and every pair, by both methods and from both ends; then flows that run together. */
void check_plan_paths(Plan *plan, const RunRequest *request);

/* Staged copies for the pairs whose direct ones were slow or wrong, to compare them with. */
void check_plan_more(Plan *plan, const RunRequest *request);
