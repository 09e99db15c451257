/* Ends a finding's message with the files and lines that it rests on. */
#pragma once

#include "model/report.h"

/* Does nothing in a report that busmeter measured. */
void cite_sources(const Report *report, Finding *finding);
