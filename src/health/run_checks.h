/* Runs the table of checks over a report whose limits are set. */
#pragma once

#include "model/report.h"

/* Adds each check's findings and, to a report that gives a verdict, its outcome. */
void run_checks(Report *report);
/* Turns the findings that --ignore accepts into notes. */
void settle_findings(Report *report);
