/* A report's comparison in each format. It may come from a file, so any of its values may be unknown. */
#pragma once

#include "model/fleet_summary.h"
#include "render/page.h"

#include <math.h>
#include <string.h>

/* A map of a larger fleet has too many cells to carry names. */
#define NAMED_CELLS 64

/* text/comparison.c */
void text_comparison(const Page *page);
/* text/fleet.c */
void text_fleet(const Page *page);

/* text/fleet_answer.c. The last is the other two, and does nothing unless the report is of a fleet. */
extern const char *const host_state_names[HOST_STATE_COUNT];
extern const Colour host_state_colours[HOST_STATE_COUNT];
void text_fleet_counts(const Page *page, const FleetSummary *summary);
void text_fleet_causes(const Page *page, const FleetSummary *summary);
void text_fleet_answer(const Page *page);

/* html/fleet_map.c */
extern const char *const host_state_signs[HOST_STATE_COUNT];

/* comparison_data.c */
void csv_comparison(FILE *stream, const Comparison *comparison);
void prometheus_comparison(FILE *stream, const Comparison *comparison);

/* The host that a finding is about; empty unless the report has several. */
static inline const char *finding_host(const Report *report, const Finding *finding) {
    return report_spans_hosts(report) ? finding->host : "";
}

/* Empty for NAN. A rate comes without its unit, which the table's heading gives. */
static inline Label compared_figure(const Page *page, const char *unit, double value) {
    return isnan(value)                ? label("%s", "")
           : value == 0                ? label("0")
           : strcmp(unit, "ns") == 0   ? time_label(value)
           : strcmp(unit, "GB/s") == 0 ? page_rate(page, value)
                                       : label("%.4g %s", value, unit);
}

static inline Label compared_percent(double percent) {
    return isnan(percent) ? label("%s", "") : label("%+.*f%%", fabs(percent) < 99.95, percent);
}
