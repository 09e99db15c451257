/* What `busmeter latency` measures. */
#ifndef BUSMETER_PLAN_LADDER_H
#define BUSMETER_PLAN_LADDER_H

#include "base/texts.h"
#include "plan/errands.h"

typedef struct {
    Texts only; /* names of rows and of sections; none means the whole ladder */
    Texts directories, servers, dax_paths;
    bool curve, cores;
} LadderWishes;

/* Whether `word` names a row or a section; if not, says which there are. */
bool ladder_knows(const char *word, Error *error);
/* Refuses options whose rows --only leaves out. */
bool ladder_makes_sense(const LadderWishes *wishes, Error *error);
bool ladder_wants_gpus(const LadderWishes *wishes);

void plan_ladder(Errands *errands, const Shape *shape, const LadderWishes *wishes, bool gpus_are_named);

/* After measuring: works out the derived rows, and adds a finding for each wish that got no figure. */
void ladder_conclude(const LadderWishes *wishes, Report *report);

#endif
