/* Which GPU of the new run is which of the old, and what else differs between the two machines. */
#pragma once

#include "compare/node.h"

typedef struct {
    Report report;
    Node node;
} Run;

#define NO_MATCH (-2)

/* For each old device, its number in the new run, or NO_MATCH. */
void match_gpus(const Run *old, const Run *new, End matches[DEVICE_MAX]);

/* An array of {what, device, old, new}. */
json_t *list_changes(const Run *old, const Run *new, const End *matches);
