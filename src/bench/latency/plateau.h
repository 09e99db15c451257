/* Finding a cache's plateau in latencies at rising sizes. */
#pragma once

#include "util/util.h"

typedef struct {
    bool is_flat;
    size_t point; /* without a flat part: the point of least rise that is below memory, or else the first */
} Plateau;

bool plateau_is_below_memory(double ns, double memory_ns);

/* Once the result is flat, more points cannot change it. */
Plateau plateau_find(const double *ns, size_t count, double memory_ns);
