/* Outputs that cannot be replaced by a new file. */
#pragma once

#include "os/file.h"

/* The descriptor of standard output or standard error, if the path leads to the same file; otherwise -1. */
int own_output_at(const char *path);

/* Sets errno on failure, to ETIMEDOUT for a pipe that was not read in time. */
bool write_in_place(const char *path, FileWriter writer, const void *context, PipeDeadlines deadlines);
