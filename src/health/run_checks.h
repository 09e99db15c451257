/* Runs the table of checks over a report whose limits are set. */
#pragma once

#include "model/report.h"

/* Adds each check's findings and outcome. `recorded` is an array of findings that no check can make. The report
 * takes them over, and the array is freed. */
void run_checks(Report *report, Finding *recorded, size_t recorded_count);
