/* What the user sees of a run while it lasts: a progress bar on a terminal, and the drivers' own messages. */
#pragma once

#include "cli/options.h"
#include "runner/run_limits.h"

typedef struct {
    uint32_t columns; /* 0 where there is no terminal */
    bool utf8;
    bool needs_reader; /* there is no --output, so the run stops if standard output is closed */
    double last_drawn;
    double done;
} Progress;

RunLimits progress_begin(Progress *progress, const Options *options);
void progress_end(const Progress *progress);
