/* How far a sound figure moves between runs and between machines. See docs/reference/compare.md. */
#pragma once

#include "model/report.h"

/* Added where two sizes are compared: the largest share of a large copy that starting it can take. */
#define OTHER_SIZE_ALLOWANCE 0.05

ToleranceClass tolerance_class(const Report *report, const Result *result);

/* Both give a share: `asked`, or the class's own if that is NAN. */
double pair_tolerance(ToleranceClass class, double asked);
double fleet_tolerance(ToleranceClass class, double asked);
