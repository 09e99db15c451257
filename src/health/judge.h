/* Judging: the one entry to health/. It reads nothing but the report. */
#pragma once

#include "model/report.h"

/* Works out the report's limits, analysis, checks and findings, by the request that the report holds. Sets
 * `suspect` on each result that a failing finding rests on. Judging again, with or without more measuring in
 * between, replaces the earlier conclusions.
 *
 * To judge a saved report by other expectations, set its `request` and `has_request` first. */
void judge(Report *report);

/* The name of the `index`-th check; NULL after the last. */
const char *check_name(size_t index);
bool is_check_name(const char *name);
