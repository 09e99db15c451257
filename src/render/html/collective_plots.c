/* Each collective's rate and time against its size. */
#include "render/html/plot.h"
#include "render/result_list.h"

#include <stdlib.h>

static int compare_points(const void *a, const void *b) {
    const double left = ((const Point *)a)->x;
    const double right = ((const Point *)b)->x;
    return (left > right) - (left < right);
}

static Plot plot_sweeps(const Report *report, bool of_time) {
    Plot plot = {.title = label(of_time ? "Time of one operation" : "Bus bandwidth"),
                 .x = {.quantity = QUANTITY_SIZE, .logarithmic = true},
                 .y = {.quantity = of_time ? QUANTITY_TIME : QUANTITY_RATE, .logarithmic = of_time}};
    for (size_t first = 0, count = 0; first < report->result_count; first += MAX(count, 1)) {
        count = collective_sweep_length(report, first);
        const CollectiveResult *const start = as_collective(report->results[first]);
        if (count < 2 || (of_time && !(start->seconds > 0))) {
            continue;
        }
        Curve *const curve = plot_start_curve(&plot, collective_title(start));
        curve->remark = label("%s", start->ranks == 1 && !of_time ? "algorithm bandwidth" : "");
        FOR_EACH(each, report->results + first, count) {
            const CollectiveResult *const result = as_collective(*each);
            plot_add(&plot, curve, (double)result->bytes,
                     of_time ? result->seconds * GIGA : collective_plotted_rate(result));
        }
        if (curve->count > 0) {
            qsort(curve->points, curve->count, sizeof *curve->points, compare_points);
        }
    }
    return plot;
}

void html_collectives(const Page *page) {
    Plot rates = plot_sweeps(page->report, false);
    if (rates.curve_count == 0) {
        return;
    }
    Plot times = plot_sweeps(page->report, true);
    frame_open_section(page, "collectives", "Collectives");
    plot_draw(page, &rates);
    plot_draw(page, &times);
    frame_close_section(page);
}
