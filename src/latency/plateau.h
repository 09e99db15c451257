/* Finding a cache's plateau in latencies at rising sizes. */
#ifndef BUSMETER_LATENCY_PLATEAU_H
#define BUSMETER_LATENCY_PLATEAU_H

#include "base/base.h"

typedef enum {
    PLATEAU_FLAT,
    PLATEAU_SLOPING, /* nowhere flat: the point is where it rises least */
    PLATEAU_NONE     /* even the first point is about as slow as memory */
} PlateauKind;

typedef struct {
    PlateauKind kind;
    size_t point;
} Plateau;

/* Larger sizes cannot change a plateau that is flat. There must be one point at least. */
Plateau plateau_find(const double *ns, size_t count, double memory_ns);

#endif
