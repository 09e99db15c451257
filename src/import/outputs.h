/* Finds the outputs in a text, whatever surrounds them, and hands each to its reader. */
#pragma once

#include "import/importer.h"

Importer *importer_new(Report *report, Error *error);
void importer_free(Importer *importer);

/* `text` is plain, and starts at the importer's `line`. `has_log` is false for a part of a large log, whose
 * kernel lines the caller has read. */
void read_outputs(Importer *importer, const char *text, bool has_log);

/* Takes a reference to a busmeter report, or refuses the input if it has had one already. */
void importer_keep_report(Importer *importer, json_t *root);

/* Whether any reader has found its tool's output. */
bool importer_has_output(const Importer *importer);

/* Completes the report, or refuses the input if it holds nothing. */
void importer_finish(Importer *importer);

/* NULL unless the text is a report just as busmeter wrote it. Such a text needs no cleaning or searching,
 * which take longer than parsing it. */
json_t *load_plain_report(const char *text);
