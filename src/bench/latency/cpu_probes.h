/* The CPU's probes that lie apart from their tables, and the parts of probes that unit tests call. */
#pragma once

#include "bench/latency/probe.h"

bool measure_mutex(Probe *probe);
bool measure_mutex_handover(Probe *probe);
bool measure_snappy(Probe *probe);
bool measure_avx_warm_up(Probe *probe);

/* Given the times of equal blocks of work that ran in sequence, returns how long they took to become steady.
 * Returns zero if cold instruction caches could explain that time. */
double warm_up_ns(const double *blocks_ns, size_t count);

typedef struct {
    bool is_flat;
    size_t point; /* without a flat part: the point of least rise that is below memory, or else the first */
} Plateau;

/* Finds a cache's plateau in latencies at rising sizes. Once it is flat, more points cannot change it. */
Plateau plateau_find(const double *ns, size_t count, double memory_ns);
