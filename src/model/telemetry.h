/* A GPU's readings over the time of a run. */
#pragma once

#include "model/device_status.h"
#include "model/memory_result.h"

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
    /* These are for a burn only. */
    Series memory_temperature, throttle_reasons, ecc_corrected, ecc_uncorrected, pcie_replays,
        nvlink_recoveries;
    Series rate;  /* GB/s of memory traffic */
    Series phase; /* a BurnPhase */
} Telemetry;

extern const FieldTable telemetry_fields;

/* NAN if the series has no reading. */
double series_highest(const Series *series);

/* `burn` is NULL outside one. */
void telemetry_add(Telemetry *telemetry, double seconds, const DeviceStatus *status, const BurnResult *burn);
