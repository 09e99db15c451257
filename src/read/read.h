/* Reading a saved output into a report. */
#ifndef BUSMETER_READ_READ_H
#define BUSMETER_READ_READ_H

#include "report/report.h"

/* `path` is a file, or "-" for standard input. `report` comes from report_init; it is left unjudged, and is
 * the caller's to free either way. */
bool read_report(const char *path, Report *report, Error *error);

#endif
