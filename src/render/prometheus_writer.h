/* Prometheus's text format, one family of gauges at a time. */
#pragma once

#include "util/json.h"

#include <stdio.h>

/* A family's samples must follow its heading, and no two may have the same labels. */
typedef struct {
    FILE *stream;
    const char *name, *help; /* the name is without the prefix that all share */
    json_t *written;         /* the label sets so far; NULL before the heading */
} Family;

/* Takes `labels` over. Leaves out a value that is not finite, and a second sample with the same labels,
 * because either would make node_exporter drop the file. */
void family_add(Family *family, json_t *labels, double value);
void family_end(Family *family);
