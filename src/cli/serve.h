/* busmeter serve. */
#ifndef BUSMETER_CLI_SERVE_H
#define BUSMETER_CLI_SERVE_H

#include "cli/options.h"

ExitCode run_serve(const Options *options);

#endif
