/* What the user sees while a run goes on: a bar, and in a burn a row for each GPU and files that stay fresh.
 */
#pragma once

#include "cli/options.h"
#include "runner/run_limits.h"

typedef struct {
    const Options *options;
    uint32_t columns; /* 0 where there is no terminal */
    bool utf8;
    double last_drawn, last_saved;
    double done;
    uint32_t rows; /* of a burn, drawn above the bar */
} Progress;

RunLimits progress_start(Progress *progress, const Options *options);
void progress_end(const Progress *progress);
