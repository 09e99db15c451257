/* What the links of one node can carry for a collective over some of its GPUs. */
#pragma once

#include "cluster/packet.h"

/* Sets the node's limits and flags. `offer` is that of any of its tasks. */
void set_node_limits(JobNode *node, const OfferedGpu *const *gpus, size_t count, const TaskOffer *offer);
