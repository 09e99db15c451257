/* Memory for a pointer chase on the calling core: getting it, saying what it is, and sampling the chase. */
#pragma once

#include "bench/common/worker_context.h"

typedef enum { PAGES_HUGE, PAGES_SMALL } PageKind;

typedef struct {
    uint8_t *memory;
    uint64_t bytes;
} WorkingSet;

/* The most that a working set may take now. */
uint64_t working_set_room(void);

/* Zeroed by the calling thread. `node` may be NO_NODE; neither it nor huge pages are certain. */
bool working_set_create(WorkingSet *set, const Topology *topology, uint64_t bytes, PageKind pages,
                        int32_t node, Error *error);
void working_set_free(WorkingSet *set);

void working_set_note_pages(const WorkingSet *set, Outcome *outcome);

/* Adds samples of a warm chase through all of it, and the cycle time. */
bool working_set_sample(WorkingSet set, double seconds, Outcome *outcome, Error *error);

/* The same as a row's figure, with a note of what disturbed it. */
bool working_set_measure(WorkingSet set, const Topology *topology, double seconds, Outcome *outcome,
                         Error *error);
