/* Compares two saved runs, or a fleet of them. Both fill in a report's comparison and findings. */
#pragma once

#include "model/report.h"
#include "util/text.h"

/* `tolerance` is a share, or NAN for each path's default. Fails if either file cannot be read. */
bool compare_pair(const char *old_path, const char *new_path, double tolerance, Report *report, Error *error);

typedef struct {
    double tolerance;
    const TextList *nodes; /* that should have reported */
    double max_age;        /* seconds, or NAN to hold the reports against each other */
} FleetOptions;

/* `inputs` are files and directories. One that cannot be read becomes a finding. */
void compare_fleet(const TextList *inputs, FleetOptions options, Report *report);
