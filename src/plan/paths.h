/* From wishes to jobs: every path, in every variant that was asked for. */
#ifndef BUSMETER_PLAN_PATHS_H
#define BUSMETER_PLAN_PATHS_H

#include "plan/plan.h"
#include "plan/wishes.h"

void plan_wishes(Plan *plan, const Wishes *wishes);

#endif
