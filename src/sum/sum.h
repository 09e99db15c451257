/* Timing a sum, in a worker. Samples are ns for one call. */
#ifndef BUSMETER_SUM_SUM_H
#define BUSMETER_SUM_SUM_H

#include "lab/lab.h"

bool sum_probe(Lab *lab, const Task *task, Outcome *outcome, Error *error);
bool sum_on_cpu(Lab *lab, const Task *task, Outcome *outcome, Error *error);
bool sum_on_gpu(Lab *lab, const Task *task, Outcome *outcome, Error *error);

/* Whether to take another sample of a sum whose first began at `start`. */
bool sum_wants_more(const Outcome *outcome, double start);

#endif
