/* Lines of CSV, quoted so that any text stays text in a spreadsheet. */
#pragma once

#include "util/json.h"

#include <stdio.h>

void csv_write_heading(FILE *stream, const char *const *names, size_t count);
/* Writes the row's value for each name. A list of texts or numbers is one cell, with spaces between them. */
void csv_write_row(FILE *stream, const char *const *names, size_t count, const json_t *row);
