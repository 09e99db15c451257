/* Conclusions, as pure functions of a report. */
#ifndef BUSMETER_JUDGE_JUDGE_H
#define BUSMETER_JUDGE_JUDGE_H

#include "report/report.h"

/* Adds limits, symmetry, sweeps and findings. */
void judge(Report *report);

/* limits.c: GB/s, or NAN where physics gives no known ceiling. */
double pcie_rate(PcieLink link);
double result_limit(const Report *report, const Result *result);

/* symmetry.c */
/* What stands for a path in a matrix: its gravest fault if it has one, or else the best lone copy at the
 * largest size. NULL if the path was not tried. */
const Result *matrix_cell(const Report *report, Api api, End from, End to);
const Result *matrix_cell_on_node(const Report *report, Api api, End from, End to, int32_t node);
void judge_symmetry(Report *report);

/* sweeps.c */
void judge_sweeps(Report *report);

/* troubles.c */
void judge_troubles(Report *report);

#endif
