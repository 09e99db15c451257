/* busmeter serve. */
#pragma once

#include "cli/options.h"

ExitCode run_serve(const Options *options);
