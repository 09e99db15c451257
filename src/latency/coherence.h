/* Probes of lines that another core holds. */
#ifndef BUSMETER_LATENCY_COHERENCE_H
#define BUSMETER_LATENCY_COHERENCE_H

#include "lab/lab.h"

bool coherence_shared(Lab *lab, const Task *task, Outcome *outcome, Error *error);
bool coherence_modified(Lab *lab, const Task *task, Outcome *outcome, Error *error);
bool coherence_remote(Lab *lab, const Task *task, Outcome *outcome, Error *error);
bool coherence_ping_pong(Lab *lab, const Task *task, Outcome *outcome, Error *error);

#endif
