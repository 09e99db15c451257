/* The probes of core_rows and wake_rows that have files of their own. */
#pragma once

#include "bench/latency/probe.h"

bool measure_mutex(Probe *probe, Error *error);
bool measure_mutex_handover(Probe *probe, Error *error);
bool measure_snappy(Probe *probe, Error *error);
bool measure_avx_warm_up(Probe *probe, Error *error);

/* Given the times of equal blocks of work that ran in sequence, returns how long they took to become steady.
 * Returns zero if cold instruction caches could explain that time. */
double warm_up_ns(const double *blocks_ns, size_t count);
