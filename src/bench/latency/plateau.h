/* Finding a cache's plateau in latencies at rising sizes. */
#pragma once

#include "util/util.h"

typedef struct {
    bool is_flat;
    size_t point; /* if nowhere flat: where it rises least while below memory, or else the first */
} Plateau;

bool plateau_is_below_memory(double ns, double memory_ns);

/* Larger sizes cannot change a plateau that is flat. */
Plateau plateau_find(const double *ns, size_t count, double memory_ns);
