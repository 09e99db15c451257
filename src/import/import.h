/* Reading a saved output into a report. */
#pragma once

#include "model/report.h"

/* `path` is a file, or "-" for standard input. `report` comes from report_init; it is left unjudged, and is
 * the caller's to free either way. An error names the file. */
bool read_report(const char *path, Report *report, Error *error);

/* The same, with an error that does not name the file. */
bool read_file(const char *path, Report *report, Error *error);
/* The same for a file's contents, which end with a NUL. Frees them. */
bool read_bytes(char *bytes, size_t length, Report *report, Error *error);

/* Puts the file's name before the error's text, and returns false. */
bool read_failed(const char *path, Error *error);
