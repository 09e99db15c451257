/* This process as one of several that srun or mpirun started on a node. */
#pragma once

#include "cli/options.h"

/* Tasks that would write one host's file would also slow each other's copies, so only the first measures.
 * If this is another, says so and sets the code to exit with. */
bool task_stands_aside(const Options *options, ExitCode *code);
