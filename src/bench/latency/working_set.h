/* Memory for a pointer chase on the calling core: allocating it, describing it, and sampling the chase. */
#pragma once

#include "bench/latency/probe.h"

typedef enum { PAGES_HUGE, PAGES_SMALL } PageKind;

typedef struct {
    uint8_t *memory;
    uint64_t bytes;
} WorkingSet;

/* The most that a working set may take now. */
uint64_t working_set_room(void);

/* The calling thread zeroes the memory. `node` may be NO_NODE. The system may ignore `node` and `pages`. */
bool working_set_create(WorkingSet *set, const Topology *topology, uint64_t bytes, PageKind pages,
                        int32_t node, Error *error);
void working_set_free(WorkingSet *set);

void working_set_report_pages(const WorkingSet *set, Probe *probe);

/* Adds samples of a warm chase through the whole set, and sets the cycle time. */
bool working_set_sample(WorkingSet set, double seconds, Probe *probe, Error *error);

/* The same, and reports any preemption. */
bool working_set_measure(WorkingSet set, double seconds, Probe *probe, Error *error);
