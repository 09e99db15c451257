/* What `busmeter check` measures. */
#pragma once

#include "bench/transfer/plan.h"

/* Host links, GPU memory and every pair, by both methods and from both ends; then flows that run together. */
void plan_checkup(Plan *plan);

/* Staged copies for the pairs whose direct ones turned out slow or wrong, to hold them against. */
void plan_staged_comparisons(Plan *plan);
