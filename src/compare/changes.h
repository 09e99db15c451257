/* Which GPU of the new run is which of the old, and what else differs between the two machines. */
#pragma once

#include "compare/node.h"

typedef struct {
    Report report;
    Node node;
    Endpoint matches[DEVICE_MAX]; /* each device's number in the other run, or NO_ENDPOINT */
} PairedRun;

/* Sets both runs' matches, which start as NO_ENDPOINT. */
void match_gpus(PairedRun *old, PairedRun *new);

void list_changes(const PairedRun *old, const PairedRun *new, Comparison *comparison);
