/* The commands that make one report, from this machine or from a file. */
#pragma once

#include "cli/options.h"

ExitCode run_bandwidth(const Options *options);
ExitCode run_info(const Options *options);
ExitCode run_check(const Options *options);
ExitCode run_latency(const Options *options);
ExitCode run_sum(const Options *options);
ExitCode run_report(const Options *options);
