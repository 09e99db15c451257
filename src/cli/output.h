/* Where a report goes: standard output, and the files of --output. */
#pragma once

#include "cli/options.h"

/* Tries every output before measuring, so that a mistyped path does not waste a long run. */
bool outputs_check(const Options *options, bool has_results, Error *error);

/* Refuses an output that would replace this file. outputs_check does so for those that the options name. */
bool outputs_spare(const Options *options, const char *input, Error *error);

/* Whether all tasks on a host would write the same files: some --output has %h, and no file's name has a
 * digit, which could be a task's number. */
bool outputs_are_per_host(const Options *options);

/* Writes the files and then standard output, since a closed pipe ends the program. A file that cannot be
 * written does not stop the others. Returns the command's exit code. */
ExitCode outputs_write(const Options *options, const Report *report);

/* Replaces the files with the report so far. Leaves pipes and devices alone, and any error to the last write.
 */
void outputs_refresh(const Options *options, const Report *report);

/* outputs_write for `busmeter report`, which shows every result and whose exit code ignores the verdict. */
ExitCode outputs_write_whole(const Options *options, const Report *report);

/* Flushes standard output, and turns a failure to write it into the exit code. */
ExitCode output_finish(ExitCode code);

/* Prints a line to standard error, with control characters masked, and returns EXIT_USAGE. */
ExitCode usage_error(const char *format, ...) PRINTF_LIKE(1);
