/* Reading saved reports and other tools' outputs into a report. */
#pragma once

#include "model/report.h"

/* Adds the paths of a directory's files, by name and without its hidden ones. */
bool list_directory(const char *directory, TextList *paths, Error *error);
/* The files that `inputs` name, with a directory's in its place. */
bool list_inputs(const TextList *inputs, TextList *paths, Error *error);

/* Reads several outputs of one machine, or one saved report. A path is a file, or "-" for standard input.
 * `report` comes from report_init; it is left unjudged, and is the caller's to free either way. An error
 * names the file. */
bool read_reports(const TextList *paths, Report *report, Error *error);

/* The same for one file, with an error that does not name it. */
bool read_file(const char *path, Report *report, Error *error);
/* The same for a file's contents, which end with a NUL. Frees them. */
bool read_bytes(char *bytes, size_t length, Report *report, Error *error);

/* Adds the hosts of a Slurm host list, or of the file that @FILE names, which may also be an MPI host file.
 */
bool read_host_list(const char *list, TextList *hosts, Error *error);
/* A file's text as plain_characters leaves it, to be freed; NULL on failure. It may have `most` bytes. */
char *read_plain_text(const char *path, size_t most, Error *error);

/* Puts the file's name before the error's text, and returns false. */
bool read_failed(const char *path, Error *error);
