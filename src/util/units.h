/* Sizes and times, as people type and read them. */
#pragma once

#include "util/error.h"

/* Far beyond any memory, and small enough that sums of sizes cannot overflow. */
#define SIZE_MAX_BYTES (UINT64_C(1) << 50)

/* 64M and 64MiB are 2^20 each, 64MB is 10^6 each, and a bare number counts `bare_unit` bytes. */
bool parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes, Error *error);

/* 500ms, 2s, 1min; a bare number counts `bare_unit` seconds. */
bool parse_time(const char *text, double bare_unit, double *seconds, Error *error);

/* Whether `text` is a unit of size or time on its own. */
bool is_unit(const char *text);

/* Exact where a unit divides it ("32 MiB", "32 MB"), otherwise rounded ("1.37 GiB"). */
Label format_size(uint64_t bytes);

/* Three figures and a unit from ns to s. */
Label format_time(double seconds);
