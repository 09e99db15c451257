/* What every format needs to draw the latency ladder. */
#pragma once

#include "model/report.h"

/* Where bars start: no operation takes less. */
#define LADDER_FLOOR_NS 0.1

extern const char ladder_credit[];

typedef struct {
    const Reading **readings; /* the caller frees this */
    size_t count;
} Readings;

/* The rows that have a figure, quickest first. */
Readings ladder_rungs(const Report *report);

/* The points of one curve that have a figure, by rising size. */
Readings ladder_curve(const Report *report, End device);

/* The row's name, with its GPU where several have that row. */
Label ladder_name(const Report *report, const Reading *reading);
/* What must not be overlooked: that it is derived, cached or over loopback; and its target. */
ReadingTitle ladder_marks(const Reading *reading);
/* Its title, what was measured, and the old table's other figures. */
ReadingTitle ladder_description(const Reading *reading);

typedef struct {
    size_t count; /* cores; 0 where there is no matrix */
    double *ns;   /* count × count, NAN where there is no figure; the caller frees this */
} CoreMatrix;

CoreMatrix ladder_cores(const Report *report);
