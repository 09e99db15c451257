/* From a node's bad figures to a few findings: a GPU that is slow on fourteen paths is one. */
#pragma once

#include "compare/node.h"

typedef struct {
    const Entry *entry;
    const Entry *reference; /* the old run's, or the group's median */
    const Node *reference_node;
    double shortfall;
    End blamed; /* a GPU, or HOST for none or all */
} Lapse;

typedef struct {
    Lapse *items;
    size_t count;
} Lapses;

/* Sets `blamed`, and sorts by it, each GPU's worst first. Then adds a finding for each GPU, or one for all if
 * every GPU has one. `reference` is what the figures are held against, such as "the group's". */
void lapses_report(Lapses *lapses, Report *report, const Node *node, const Catalogue *catalogue,
                   FindingCode code, const char *reference);
