/* A burn's telemetry against time, with each finding marked where it first shows. */
#include "render/html/plot.h"

#include <math.h>

#define ALARMS (THROTTLE_HARDWARE | THROTTLE_HARDWARE_HEAT | THROTTLE_POWER_BRAKE | THROTTLE_SOFTWARE_HEAT)

/* The first reading that is over the first one, or that has one of those bits; NAN if there is none. */
static double first_change(const Telemetry *telemetry, const Series *series, uint64_t bits) {
    double start = NAN;
    for (size_t i = 0; i < MIN(series->count, telemetry->seconds.count); i++) {
        const double value = series->values[i];
        start = isnan(start) ? value : start;
        if (bits != 0 ? value > 0 && value < UINT32_MAX && ((uint64_t)value & bits) != 0 : value > start) {
            return telemetry->seconds.values[i];
        }
    }
    return NAN;
}

/* In seconds; NAN for a finding that the burn did not bring about. */
static double time_of(const Report *report, const Finding *finding, const BurnResult *burn) {
    const Telemetry *const telemetry = report_telemetry(report, burn->device);
    const double end = report->burn_offset_seconds + burn->seconds;
    if (telemetry == NULL || finding->severity == SEVERITY_NOTE ||
        !same_endpoint(finding_device(finding, 0), burn->device)) {
        return NAN;
    }
    switch (finding->code) {
    case FINDING_SLOWDOWN:
    case FINDING_THROTTLED:
        return first_change(telemetry, &telemetry->throttle_reasons, ALARMS);
    case FINDING_ECC_UNCORRECTED:
        return first_change(telemetry, &telemetry->ecc_uncorrected, 0);
    case FINDING_NVLINK_ERRORS:
        return first_change(telemetry, &telemetry->nvlink_recoveries, 0);
    case FINDING_BURN_SLOW:
    case FINDING_BURN_LOW:
    case FINDING_TOO_HOT:
    case FINDING_STOPPED:
        return end;
    default:
        return !result_is_ok(burn) && finding->exit_code > EXIT_FAULT ? end : NAN;
    }
}

static void mark_findings(const Report *report, Plot *plot) {
    FOR_EACH_RESULT(burn, report, as_burn) {
        FOR_EACH(finding, report->findings, report->finding_count) {
            const double seconds = time_of(report, finding, burn);
            if (is_figure(seconds)) {
                Annotation *const mark = APPEND(plot->annotations, plot->annotation_count);
                mark->x = seconds;
                axis_include(&plot->x, seconds);
                TEXT_SET(mark->text, "%s on %s, at %.0f s", finding->name, endpoint_name(burn->device).text,
                         seconds);
            }
        }
    }
}

static void draw_series(const Page *page, const char *title, Quantity quantity, size_t offset) {
    Plot plot = {.title = label("%s", title), .x.quantity = QUANTITY_SECONDS, .y.quantity = quantity};
    FOR_EACH(telemetry, page->report->telemetry, page->report->telemetry_count) {
        const Series *const series = &FIELD_MEMBER(const Series, telemetry, offset);
        Curve *const curve =
            series->count > 0 ? plot_start_curve(&plot, endpoint_name(telemetry->device)) : NULL;
        for (size_t i = 0; i < MIN(series->count, telemetry->seconds.count); i++) {
            plot_add(&plot, curve, telemetry->seconds.values[i], series->values[i]);
        }
    }
    mark_findings(page->report, &plot);
    plot_draw(page, &plot);
}

void html_burn(const Page *page) {
    if (!(page->report->request.burn_seconds > 0) || page->report->telemetry_count == 0) {
        return;
    }
    frame_open_section(page, "burn", "Burn");
    draw_series(page, "Memory traffic; it is lower by design in the phase of arithmetic", QUANTITY_RATE,
                offsetof(Telemetry, rate));
    draw_series(page, "Power", QUANTITY_WATTS, offsetof(Telemetry, power_watts));
    draw_series(page, "Temperature", QUANTITY_CELSIUS, offsetof(Telemetry, temperature));
    draw_series(page, "Memory temperature", QUANTITY_CELSIUS, offsetof(Telemetry, memory_temperature));
    draw_series(page, "Core clock", QUANTITY_MEGAHERTZ, offsetof(Telemetry, sm_clock_mhz));
    frame_close_section(page);
}
