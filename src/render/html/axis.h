/* Scales. Every figure passes through here on its way to a position or a label, so that none becomes NaN. */
#pragma once

#include "render/html/html.h"

/* In GB/s, ns, bytes and elements; the rest are in the units that they name. */
typedef enum {
    QUANTITY_RATE,
    QUANTITY_TIME,
    QUANTITY_SIZE,
    QUANTITY_LENGTH,
    QUANTITY_SECONDS,
    QUANTITY_WATTS,
    QUANTITY_CELSIUS,
    QUANTITY_MEGAHERTZ,
    QUANTITY_PERCENT
} Quantity;

/* Whether it is above zero and within what any instrument could give. */
bool is_figure(double value);

/* With its unit. */
Label quantity_text(const Page *page, Quantity quantity, double value);

#define TICK_MAX 13

typedef struct {
    Quantity quantity;
    bool logarithmic; /* a linear axis starts at zero */
    double low, high; /* both zero until it includes a figure */
    double ticks[TICK_MAX];
    size_t tick_count;
} Axis;

void axis_include(Axis *axis, double value);
/* Widens it to round ends, and chooses ticks that cut it into at most `steps` parts. */
void axis_finish(const Page *page, Axis *axis, uint32_t steps);

/* What it measures, and in which unit unless its ticks say so. */
Label axis_title(const Page *page, const Axis *axis);

/* From 0 to 1 for any value, and 0 for what is no figure. */
double axis_share(const Axis *axis, double value);

/* These draw into an SVG whose whole width is the axis. Positions are percentages, so that the drawing
 * fits any screen and its text keeps its size. */
void axis_draw_grid(const Page *page, const Axis *axis);
void axis_draw_labels(const Page *page, const Axis *axis, double y);
/* Without the unit, for a rate. */
Label axis_tick_text(const Page *page, const Axis *axis, size_t tick);
