/* Rates of flows that started together, taken over the time in which all of them were running. */
#pragma once

#include "backend/backend.h"

/* How many times to note the time in a sample. */
uint32_t interval_marks(uint32_t flow_count, uint32_t copies);

/* Rates in GB/s, and the time until the last flow ended. False if a clock did not advance. */
bool interval_rates(const Transfer *transfers, const Timing *timings, uint32_t count, double *rates,
                    double *total, double *seconds);
