/* What `busmeter sum` measures. */
#ifndef BUSMETER_PLAN_SUMS_H
#define BUSMETER_PLAN_SUMS_H

#include "plan/errands.h"
#include "plan/wishes.h"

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
} SumWishes;

bool sums_make_sense(const SumWishes *wishes, Error *error);

/* Plans the sums of one GPU, or for HOST those of the CPU. */
void plan_sums(Errands *errands, const SumWishes *wishes, End device);
/* In place of a GPU's, where there is none. */
void plan_skipped_sums(Errands *errands, const SumWishes *wishes);

/* After measuring: turns times into rates, and adds a finding for each wish that got no figure. */
void sums_conclude(const SumWishes *wishes, Report *report);

#endif
