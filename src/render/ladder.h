/* What every format needs to draw the latency ladder. */
#pragma once

#include "render/page.h"
#include "render/result_list.h"

/* Bars start here, since no operation takes less. */
#define LADDER_FLOOR_NS 0.1

extern const char ladder_credit[];

/* The rows that have a figure, quickest first. */
ResultList ladder_rungs(const Report *report);

/* The points that have a figure on the curve of a GPU, or of the host. */
ResultList ladder_curve(const Report *report, Endpoint device);

/* Whether it is derived, cached or over loopback, and its target. */
Title ladder_marks(const LatencyResult *row);
/* Its title, what was measured, and the old table's other figures. */
Title ladder_description(const LatencyResult *row);

typedef struct {
    size_t count; /* cores; 0 where there is no matrix */
    Label *names; /* the caller frees this and `ns` */
    double *ns;   /* count × count, NAN where there is no figure */
} CoreMatrix;

CoreMatrix ladder_cores(const Report *report);
