/* From wishes to jobs: every path, in every variant that was asked for. */
#pragma once

#include "bench/common/run_request.h"
#include "bench/transfer/plan.h"

void plan_wishes(Plan *plan, const RunRequest *request);
