/* How far a sound figure moves between runs and between machines. docs/compare.md has the table. */
#pragma once

#include "model/report.h"

typedef enum {
    DRIFT_GPU,
    DRIFT_PEER,
    DRIFT_HOST_LINK,
    DRIFT_CORE,
    DRIFT_SHARED,
    DRIFT_ERRATIC,
    DRIFT_PLACED,
    DRIFT_COUNT
} Drift;

/* Added where two sizes are compared: the most that the cost of starting an ample copy takes. */
#define OTHER_SIZE_ALLOWANCE 0.05

Drift drift_of_result(const Report *report, const Result *result);
Drift drift_of_reading(const Reading *reading);

/* Shares. `asked` stands, unless it is NAN. */
double pair_tolerance(Drift drift, double asked);
double fleet_tolerance(Drift drift, double asked);
