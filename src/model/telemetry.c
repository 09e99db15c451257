#include "model/telemetry.h"

#include <math.h>

#define RECORD Telemetry
#define SERIES(member)                                                                                       \
    { LIST_AS(#member, member.values, member.count) }
FIELD_TABLE(telemetry_fields, "telemetry",
    {FIELD(device), .flags = FIELD_REQUIRED},
    SERIES(seconds),
    SERIES(power_watts),
    SERIES(temperature),
    SERIES(sm_clock_mhz),
    SERIES(memory_clock_mhz));

static void extend(Series *series, size_t length, RealFact reading) {
    const bool is_sound = IS_KNOWN(reading) && !reading.implausible;
    while (series->count < length && (is_sound || series->count > 0)) {
        const double value = is_sound && series->count + 1 == length ? reading.value : NAN;
        *APPEND(series->values, series->count) = value;
    }
}

void telemetry_add(Telemetry *telemetry, double seconds, const DeviceStatus *status) {
    const size_t length = telemetry->seconds.count + 1;
    extend(&telemetry->seconds, length, real_fact(true, seconds));
    extend(&telemetry->power_watts, length, status->power_watts);
    extend(&telemetry->temperature, length, status->temperature_celsius);
    extend(&telemetry->sm_clock_mhz, length, status->sm_clock_mhz);
    extend(&telemetry->memory_clock_mhz, length, status->memory_clock_mhz);
}

double series_highest(const Series *series) {
    double highest = NAN;
    FOR_EACH(value, series->values, series->count) {
        highest = fmax(highest, *value);
    }
    return highest;
}
