/* Sizes and times, as people type and read them. */
#pragma once

#include "util/error.h"

/* Far beyond any memory, and small enough that sums of sizes cannot overflow. */
#define SIZE_MAX_BYTES (UINT64_C(1) << 50)

/* M and MiB mean 2^20 bytes, and MB 10^6. A bare number is in units of `bare_unit` bytes. */
bool parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes, Error *error);

/* Accepts 500ms, 2s or 1min. A bare number is in units of `bare_unit` seconds. */
bool parse_time(const char *text, double bare_unit, double *seconds, Error *error);

/* Whether `text` is a unit of size or time on its own. */
bool is_unit(const char *text);

/* Exact if a unit divides the size ("32 MiB", "32 MB"), otherwise rounded ("1.37 GiB"). */
Label format_size(uint64_t bytes);

/* Three significant figures and a unit from ns to s. */
Label format_time(double seconds);

/* NAN unless `text` starts like 2026-01-31T08:00:00, which is taken for UTC. */
double seconds_since_1970(const char *text);
