/* How fast data moves: the resources that an operation crosses, and how they are shared. */
#pragma once

#include "cuda/operation.h"

/* Fills in the operation's demands, and returns the seconds that pass before its data starts to flow. */
double plan_route(Operation *operation);

/* Sets each flow's rate to its max-min fair share. Reorders `flows`. */
void share_links(Operation **flows, size_t count);
