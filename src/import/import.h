/* Reading a saved output into a report. */
#pragma once

#include "model/report.h"

/* `path` is a file, or "-" for standard input. `report` comes from report_init; it is left unjudged, and is
 * the caller's to free either way. */
bool read_report(const char *path, Report *report, Error *error);

/* Its two halves. The first also gives the JSON of a busmeter report, or NULL, for the caller to release
 * either way. The second names the file in the error, and gives false. */
bool read_report_and_json(const char *path, Report *report, json_t **saved, Error *error);
bool read_failed(const char *path, Error *error);

/* The first half for a file's contents, which a NUL follows. It frees them. */
bool read_bytes(char *bytes, size_t length, Report *report, json_t **saved, Error *error);
