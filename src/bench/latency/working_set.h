/* A probe's `memory`: allocating it, describing it, and sampling a pointer chase through it. */
#pragma once

#include "bench/latency/probe.h"

typedef enum { PAGES_HUGE, PAGES_SMALL } PageKind;

/* The most that a working set may take now. */
uint64_t working_set_room(void);

/* The calling thread zeroes the memory. `node` may be NO_NODE. The system may ignore `node` and `pages`. */
bool working_set_create(Probe *probe, uint64_t bytes, PageKind pages, int32_t node);
void working_set_report_pages(Probe *probe);

/* Adds samples of a warm chase through the first `bytes`, and sets the cycle time. */
bool working_set_sample(Probe *probe, uint64_t bytes, double seconds);

/* The same through all the memory, and reports any preemption. */
bool working_set_measure(Probe *probe, double seconds);
