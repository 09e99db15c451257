/* What the user sees of a run while it lasts: a progress bar on a terminal, and the drivers' own messages. */
#pragma once

#include "cli/options.h"
#include "runner/worker_handle.h"

typedef struct {
    uint32_t columns; /* 0 where there is no terminal */
    bool utf8;
    bool needs_reader; /* nothing else would receive the results */
    double last_look;
    double done;
} Progress;

RunLimits progress_begin(Progress *progress, const Options *options);
void progress_end(const Progress *progress);
