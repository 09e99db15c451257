/* busmeter compare. */
#pragma once

#include "cli/options.h"

ExitCode run_compare(const Options *options);
