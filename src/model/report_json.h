/* A whole report as JSON, and back. docs/reference/report.md describes the format. */
#pragma once

#include "model/report.h"

extern const FieldTable report_fields;

json_t *report_to_json(const Report *report);

/* Fills a report that comes from report_init. One without a command takes the saved command and version.
 * The saved findings are all loaded; the judge decides which of them stand. */
bool report_from_json(json_t *root, Report *report, Error *error);

/* Says that a run was wanted, and gives false. */
bool refuse_comparison(Error *error);
