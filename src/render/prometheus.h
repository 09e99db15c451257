/* Prometheus's text format. A family's samples must follow its heading, and no two may have the same labels.
 */
#pragma once

#include "model/report.h"

#include <stdio.h>

typedef struct {
    FILE *stream;
    const char *name, *help; /* without the prefix that all share */
    json_t *written;         /* label sets so far; NULL before the heading */
} Family;

/* Takes `labels` over. Leaves out a value that is no number, and a second sample with the same labels, either
 * of which would make node_exporter drop the file. */
void family_add(Family *family, json_t *labels, double value);
void family_end(Family *family);
