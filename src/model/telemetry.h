/* A GPU's readings over the time of a run. */
#pragma once

#include "model/device_status.h"

/* NAN stands for a reading that was not given. */
typedef struct {
    double *values;
    size_t count;
} Series;

/* A series is empty if the GPU never gave that reading, and otherwise as long as `seconds`. */
typedef struct {
    Endpoint device;
    Series seconds; /* since the first reading */
    Series power_watts, temperature, sm_clock_mhz, memory_clock_mhz;
} Telemetry;

extern const FieldTable telemetry_fields;

/* NAN if the series has no reading. */
double series_highest(const Series *series);

void telemetry_add(Telemetry *telemetry, double seconds, const DeviceStatus *status);
