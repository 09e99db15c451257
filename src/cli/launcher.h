/* This process as one of several that srun or mpirun started on a node. */
#pragma once

#include "cli/options.h"

/* Tasks that would write the same host's file would also slow each other's copies, so only a node's first
 * task measures. In any other task, this prints why, sets the exit code and returns true. */
bool launcher_skips_task(const Options *options, ExitCode *code);
