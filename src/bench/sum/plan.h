/* What `busmeter sum` measures. */
#pragma once

#include "bench/common/job.h"
#include "bench/common/run_request.h"

typedef enum {
    EXPERIMENT_LAUNCH,
    EXPERIMENT_DUTY,
    EXPERIMENT_FINISH,
    EXPERIMENT_CROSSOVER,
    EXPERIMENT_COUNT
} Experiment;
extern const char *const experiment_names[EXPERIMENT_COUNT];

typedef struct {
    uint32_t types, data, experiments; /* sets, with a bit for each value; empty means the default */
    Sizes elements;
} SumOptions;

bool sums_make_sense(const SumOptions *request, Error *error);

/* Plans the sums of one GPU, or for HOST those of the CPU. */
void plan_sums(Errands *errands, const SumOptions *request, End device);
/* In place of a GPU's, where there is none. */
void plan_skipped_sums(Errands *errands, const SumOptions *request);

/* After measuring: turns times into rates, and adds a finding for each wish that got no figure. */
void sums_conclude(const SumOptions *request, Report *report);
