/* busmeter compare. */
#ifndef BUSMETER_CLI_COMPARE_H
#define BUSMETER_CLI_COMPARE_H

#include "cli/options.h"

ExitCode run_compare(const Options *options);

#endif
