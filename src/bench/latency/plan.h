/* What `busmeter latency` measures. */
#pragma once

#include "bench/common/job.h"
#include "util/text_list.h"

typedef struct {
    TextList only; /* names of rows and of sections; none means the whole ladder */
    TextList directories, servers, dax_paths;
    bool curve, cores;
} LatencyOptions;

/* Whether `word` names a row or a section; if not, says which there are. */
bool ladder_knows(const char *word, Error *error);
/* Refuses options whose rows --only leaves out. */
bool ladder_makes_sense(const LatencyOptions *request, Error *error);
bool ladder_wants_gpus(const LatencyOptions *request);

void plan_ladder(Errands *errands, const CpuLayout *shape, const LatencyOptions *request,
                 bool gpus_are_named);

/* After measuring: works out the derived rows, and adds a finding for each wish that got no figure. */
void ladder_conclude(const LatencyOptions *request, Report *report);
