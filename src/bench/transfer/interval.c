#include "bench/transfer/interval.h"

#include <math.h>

/* Flows that end within this of each other ended together, as far as clocks on different GPUs can tell. */
#define SIMULTANEOUS 1.002

uint32_t interval_marks(uint32_t flow_count, uint32_t copies) {
    uint32_t marks = flow_count > 1 ? MARK_MAX : 1;
    while (copies % marks != 0) {
        marks--;
    }
    return marks;
}

bool interval_rates(const Transfer *transfers, const Timing *timings, uint32_t count, double *rates,
                    double *total, double *seconds) {
    double first_end = INFINITY;
    double last_first_mark = 0;
    *seconds = 0;
    for (uint32_t i = 0; i < count; i++) {
        const double end = timings[i].marks[transfers[i].marks - 1];
        if (!(timings[i].marks[0] > 0)) {
            return false;
        }
        first_end = MIN(first_end, end);
        last_first_mark = MAX(last_first_mark, timings[i].marks[0]);
        *seconds = MAX(*seconds, end);
    }
    /* Once a flow has ended the others may speed up, so what follows does not count. A flow so slow, or so
     * starved, that it has no mark by then stretches the interval. */
    const double common = MAX(first_end, last_first_mark);
    const bool overlapped = common <= first_end * SIMULTANEOUS;
    double sum = 0;
    double gigabytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t marks = transfers[i].marks;
        while (timings[i].marks[marks - 1] > common * SIMULTANEOUS) {
            marks--;
        }
        const double moved =
            (double)transfers[i].layout.bytes * transfers[i].copies * marks / transfers[i].marks / GIGA;
        /* From the first mark on where that leaves anything: before it, a flow that starts early or has the
         * first turn on a shared engine runs faster than it can keep up. */
        const uint32_t skipped = overlapped && timings[i].marks[marks - 1] > timings[i].marks[0];
        rates[i] =
            moved * (marks - skipped) / marks / (timings[i].marks[marks - 1] - skipped * timings[i].marks[0]);
        sum += rates[i];
        gigabytes += moved;
    }
    /* Rates add up only if the flows overlapped throughout. */
    *total = overlapped ? sum : gigabytes / common;
    return true;
}
