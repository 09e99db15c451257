/* Conclusions, as pure functions of a report. */
#pragma once

#include "model/report.h"

/* What the user says the machine should have; zero where nothing is said. */
typedef struct {
    int32_t gpus;
    PcieLink link;
    double floors[PATH_KIND_COUNT]; /* GB/s */
} Expectations;

extern const char *const floor_names[PATH_KIND_COUNT - 1]; /* from SPAN_UP on */

/* Adds limits, symmetry, sweeps and findings, and may be called again after more measuring. */
void judge(Report *report, const Expectations *expectations);

/* limits.c: GB/s, or NAN where physics gives no known ceiling. */
double pcie_rate(PcieLink link);
double result_limit(const Report *report, const Result *result);
/* Zero if no NVLink joins them. */
double nvlink_limit(const Report *report, End one, End other);

/* symmetry.c */
/* What stands for a path in a matrix: its gravest fault if it has one, or else the best lone copy at the
 * largest size. NULL if the path was not tried. */
const Result *matrix_cell(const Report *report, Api api, End from, End to);
const Result *matrix_cell_on_node(const Report *report, Api api, End from, End to, int32_t node);
void judge_symmetry(Report *report);

/* sweeps.c */
void judge_sweeps(Report *report);

/* crossovers.c */
void judge_crossovers(Report *report);

/* troubles.c */
void judge_troubles(Report *report);
/* Last, since it speaks only if nothing else has. */
void judge_coverage(Report *report);

/* evidence.c */
#define ANY_METHOD METHOD_COUNT
#define BEST_ROUTE ROUTE_COUNT

/* Whether a copy is so large that neither a cache nor the cost of starting it shapes its rate. */
bool result_is_ample(const Report *report, const Result *result);

/* The best lone copy of pinned memory that is large enough to speak for the path, through CUDA where the GPUs
 * have it. NULL if there is none. */
Result *evidence_for(const Report *report, End from, End to, Method method, Route route);

/* What a path is judged by: the engine on a link, and the better method within a GPU. */
Result *judged_figure(const Report *report, End from, End to);

/* The least that a sound path gives, as a share of its limit. */
double expected_share(const Report *report, const Result *result);

bool gpu_is_busy(const Device *device);
