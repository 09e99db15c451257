/* What busmeter itself runs over a job's ranks. Each adds its results and failures to the report. */
#pragma once

#include "cluster/group.h"

/* sweep.c: each collective of the set, at each size, over the nodes that are not left out. With no sizes,
 * they double from a few bytes up to what shows a link's full rate. */
void run_sweep(World *world, uint32_t collectives, const Sizes *sizes);
/* One all-reduce at the largest of those sizes. */
void run_largest_all_reduce(World *world);

/* find_slow.c: runs the trials, and marks each node that they do not clear as left out. */
void find_slow_nodes(World *world);

/* local_check.c: the all-reduce of `check`, over the GPUs of the session's own host. */
void check_collectives(Session *session, const RunRequest *request, RunLimits limits, const char *library);
