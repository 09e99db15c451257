/* Works out the figures of model/analysis.h from a report's results. */
#pragma once

#include "model/report.h"

void analyse_symmetry(Report *report);
void analyse_sweeps(Report *report);
void analyse_crossovers(Report *report);
