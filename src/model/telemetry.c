#include "model/telemetry.h"

#include <math.h>

#define RECORD Telemetry
/* NOLINTBEGIN(bugprone-macro-parentheses): it is a member's name */
#define SERIES(member)                                                                                       \
    { LIST_AS(#member, member.values, member.count) }
/* NOLINTEND(bugprone-macro-parentheses) */
FIELD_TABLE(telemetry_fields, "telemetry",
    {FIELD(device), .flags = FIELD_REQUIRED},
    SERIES(seconds),
    SERIES(power_watts),
    SERIES(temperature),
    SERIES(sm_clock_mhz),
    SERIES(memory_clock_mhz),
    SERIES(memory_temperature),
    SERIES(throttle_reasons),
    SERIES(ecc_corrected),
    SERIES(ecc_uncorrected),
    SERIES(pcie_replays),
    SERIES(nvlink_recoveries),
    SERIES(rate),
    SERIES(phase));

static void extend(Series *series, size_t length, RealFact reading) {
    const bool is_sound = IS_KNOWN(reading) && !reading.implausible;
    while (series->count < length && (is_sound || series->count > 0)) {
        const double value = is_sound && series->count + 1 == length ? reading.value : NAN;
        *APPEND(series->values, series->count) = value;
    }
}

static void extend_by_count(Series *series, size_t length, CountFact reading) {
    extend(series, length, real_fact(IS_KNOWN(reading), (double)reading.value));
}

void telemetry_add(Telemetry *telemetry, double seconds, const DeviceStatus *status, const BurnResult *burn) {
    const size_t length = telemetry->seconds.count + 1;
    extend(&telemetry->seconds, length, real_fact(true, seconds));
    extend(&telemetry->power_watts, length, status->power_watts);
    extend(&telemetry->temperature, length, status->temperature_celsius);
    extend(&telemetry->sm_clock_mhz, length, status->sm_clock_mhz);
    extend(&telemetry->memory_clock_mhz, length, status->memory_clock_mhz);
    if (burn == NULL) {
        return;
    }
    extend(&telemetry->memory_temperature, length, status->memory_temperature_celsius);
    extend_by_count(&telemetry->throttle_reasons, length, status->throttle_reasons);
    extend_by_count(&telemetry->ecc_corrected, length, status->ecc_corrected);
    extend_by_count(&telemetry->ecc_uncorrected, length, status->ecc_uncorrected);
    extend_by_count(&telemetry->pcie_replays, length, status->pcie_replays);
    extend_by_count(&telemetry->nvlink_recoveries, length, status->nvlink_errors.recoveries.total);
    extend(&telemetry->rate, length, real_fact(burn->current_rate > 0, burn->current_rate));
    extend(&telemetry->phase, length, real_fact(true, burn->phase));
}

double series_highest(const Series *series) {
    double highest = NAN;
    FOR_EACH(value, series->values, series->count) {
        highest = fmax(highest, *value);
    }
    return highest;
}
