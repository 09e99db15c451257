/* What the default run measures: every path, in every variant that was asked for. */
#pragma once

#include "bench/common/run_request.h"
#include "bench/transfer/plan.h"

/* Also sets the planner's `verify` and `rule` from the request. */
void transfer_plan_request(TransferPlanner *planner, const RunRequest *request);

/* After measuring: adds a finding for each option whose paths were all unsupported. */
void transfer_report_unmet(Report *report, const RunRequest *request);
