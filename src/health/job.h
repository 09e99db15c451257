/* What the checks of a job of collectives share. */
#pragma once

#include "health/check.h"

/* Appends a sentence for each of NCCL's costly choices and settings on one node or, for NULL, on those that
 * are not left out. Returns whether there is any. */
bool add_nccl_causes(Finding *finding, const CollectiveJob *job, const JobNode *node);

/* The middle one of what the NICs of the nodes that are not left out carry; NAN if no node's is known. */
double usual_network_limit(const CollectiveJob *job);

/* The finding for a rank or a trial that ended for that cause, and the words for it. */
FindingCode code_for_cause(Cause cause, const char **verb);

/* The names of those nodes for which `is_wanted` holds, as a host list. The caller frees it. */
typedef bool NodeFilter(const CollectiveJob *job, const JobNode *node, const void *context);
char *list_job_nodes(const CollectiveJob *job, NodeFilter *is_wanted, const void *context);
