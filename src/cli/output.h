/* Where a report goes: standard output, and the files of --output. */
#pragma once

#include "cli/options.h"

/* Before measuring, so that a long run is not lost to a typing slip. */
bool outputs_check(const Options *options, bool has_results, Error *error);

/* Whether an --output has %h, and no file's name has a number, which may be a task's own. */
bool outputs_are_the_nodes(const Options *options);

/* Files first, since a closed pipe ends the program. One that fails does not stop the others. */
ExitCode outputs_write(const Options *options, const Report *report);

/* Its two halves, for a command whose exit code is not the report's. */
bool outputs_save(const Options *options, const Report *report);
ExitCode outputs_print(const Options *options, const Report *report, ExitCode code);

/* Flushes standard output, and turns a failure to write it into the exit code. */
ExitCode output_finish(ExitCode code);

/* Prints to standard error, and gives EXIT_USAGE. */
ExitCode complain(const Error *error);
