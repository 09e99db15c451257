#include "render/html/axis.h"

#include "render/sums.h"
#include "util/units.h"

#include <math.h>

/* Beyond any rate, time or size, and within what a 64-bit integer holds after rounding up. */
#define FIGURE_LEAST 1e-12
#define FIGURE_MOST 1e16
/* Keeps a logarithm that is whole but for rounding from costing another step. */
#define SLACK 1e-9
/* A phone has room for this many labels; of more, every second one is hidden there. */
#define NARROW_LABELS 5

bool is_figure(double value) {
    return value >= FIGURE_LEAST && value <= FIGURE_MOST;
}

Label quantity_text(const Page *page, Quantity quantity, double value) {
    if (value != 0 && !is_figure(value)) {
        return label("unknown");
    }
    switch (quantity) {
    case QUANTITY_RATE:
        return label("%s %s", value == 0 ? "0" : page_rate(page, value).text, page_rate_unit(page).text);
    case QUANTITY_TIME:
        return time_label(value);
    case QUANTITY_SIZE:
        return format_size((uint64_t)value);
    case QUANTITY_LENGTH:
        return sum_length(value);
    default: {
        static const char *const units[] = {[QUANTITY_SECONDS] = "s",
                                            [QUANTITY_WATTS] = "W",
                                            [QUANTITY_CELSIUS] = "C",
                                            [QUANTITY_MEGAHERTZ] = "MHz",
                                            [QUANTITY_PERCENT] = "%"};
        return label("%g %s", round(10 * value) / 10, units[quantity]);
    }
    }
}

void axis_include(Axis *axis, double value) {
    if (is_figure(value)) {
        axis->low = axis->low > 0 ? MIN(axis->low, value) : value;
        axis->high = MAX(axis->high, value);
    }
}

/* Ticks are round in the unit that the reader sees. */
static double shown_unit(const Page *page, const Axis *axis) {
    return axis->quantity == QUANTITY_RATE && page->options.unit == UNIT_GIB ? (double)GIB / GIGA : 1;
}

static void finish_linear(Axis *axis, double unit, uint32_t steps) {
    const double least = axis->high / unit / steps;
    const double decade = pow(10, floor(log10(least)));
    const double step = unit * decade *
                        (least <= decade       ? 1
                         : least <= 2 * decade ? 2
                         : least <= 5 * decade ? 5
                                               : 10);
    axis->tick_count = 1 + (size_t)ceil(axis->high / step - SLACK);
    for (size_t i = 0; i < axis->tick_count; i++) {
        axis->ticks[i] = (double)i * step;
    }
    axis->low = 0;
    axis->high = axis->ticks[axis->tick_count - 1];
}

static void finish_logarithmic(Axis *axis, double unit, uint32_t steps) {
    const double base = axis->quantity == QUANTITY_SIZE ? 2 : 10;
    const int32_t first = (int32_t)floor(log(axis->low / unit) / log(base) + SLACK);
    const int32_t last = MAX((int32_t)ceil(log(axis->high / unit) / log(base) - SLACK), first + 1);
    const int32_t stride = (int32_t)divide_up((uint64_t)(last - first), steps);
    for (int32_t power = first; power <= last; power += stride) {
        axis->ticks[axis->tick_count++] = unit * pow(base, power);
    }
    axis->low = axis->ticks[0];
    axis->high = unit * pow(base, last);
}

void axis_finish(const Page *page, Axis *axis, uint32_t steps) {
    if (axis->high == 0) {
        axis_include(axis, 1);
    }
    (axis->logarithmic ? finish_logarithmic : finish_linear)(axis, shown_unit(page, axis),
                                                             MIN(steps, TICK_MAX - 1));
}

Label axis_title(const Page *page, const Axis *axis) {
    static const char *const titles[] = {
        [QUANTITY_RATE] = "Rate",           [QUANTITY_TIME] = "Time",       [QUANTITY_SIZE] = "Size",
        [QUANTITY_LENGTH] = "Elements",     [QUANTITY_SECONDS] = "Time",    [QUANTITY_WATTS] = "Power",
        [QUANTITY_CELSIUS] = "Temperature", [QUANTITY_MEGAHERTZ] = "Clock", [QUANTITY_PERCENT] = "Share"};
    Label title = excerpt(titles[axis->quantity]);
    JOIN_INTO(title.text, ", ", axis->quantity == QUANTITY_RATE ? page_rate_unit(page).text : "");
    JOIN_INTO(title.text, " ", axis->logarithmic ? "(log scale)" : "");
    return title;
}

double axis_share(const Axis *axis, double value) {
    if (!is_figure(value) || axis->high <= axis->low) {
        return 0;
    }
    const double share = axis->logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                                           : (value - axis->low) / (axis->high - axis->low);
    return CLAMP(share, 0, 1);
}

Label axis_tick_text(const Page *page, const Axis *axis, size_t tick) {
    return axis->quantity == QUANTITY_RATE ? label("%g", axis->ticks[tick] / shown_unit(page, axis))
                                           : quantity_text(page, axis->quantity, axis->ticks[tick]);
}

void axis_draw_grid(const Page *page, const Axis *axis) {
    for (size_t i = 0; i < axis->tick_count; i++) {
        const double x = 100 * axis_share(axis, axis->ticks[i]);
        html_raw(page, "<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>", x, x);
    }
}

void axis_draw_labels(const Page *page, const Axis *axis, double y) {
    for (size_t i = 0; i < axis->tick_count; i++) {
        const Label tag = label("text class=\"faint middle%s\" x=\"%.2f%%\" y=\"%.0f\"",
                                axis->tick_count > NARROW_LABELS && i % 2 == 1 ? " minor" : "",
                                100 * axis_share(axis, axis->ticks[i]), y);
        html_element(page, tag.text, "%s", axis_tick_text(page, axis, i).text);
    }
}
