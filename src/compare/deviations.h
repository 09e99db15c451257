/* Sums up a node's deviating figures in a few findings: a GPU that is slow on fourteen paths makes one. */
#pragma once

#include "compare/node.h"

typedef struct {
    const Entry *entry;
    const Entry *reference; /* the old run's, or the group's median */
    const Node *reference_node;
    double shortfall;
    Endpoint blamed; /* a GPU, or NO_ENDPOINT for none or all */
} Deviation;

typedef struct {
    Deviation *items;
    size_t count;
} Deviations;

/* Sets `blamed` and sorts by it, each GPU's worst first. Then adds a finding for each GPU, or one for all if
 * every GPU has one. `reference` names what the figures were held against, such as "the group's". */
void deviations_report(Deviations *deviations, Report *report, const Node *node, FindingCode code,
                       const char *reference);
