/* Measuring a suspect job once more. The attempt that loses stays in the result's `discarded`. */
#pragma once

#include "bench/common/plan.h"

/* If the job is slow and otherwise sound, and has had no retry, saves its figures and restarts it and its
 * evidence. Returns whether it did. */
bool retry_begin(Job *job);

/* After such a job has run again: keeps the better attempt. Does nothing to any other job. */
void retry_end(Job *job);
