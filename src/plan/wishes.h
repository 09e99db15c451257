/* What the user asks to have measured. */
#ifndef BUSMETER_PLAN_WISHES_H
#define BUSMETER_PLAN_WISHES_H

#include "plan/selector.h"

#define SIZES_MAX 4096

typedef enum { INITIATOR_SOURCE, INITIATOR_DESTINATION, INITIATOR_COUNT } Initiator;
extern const char *const initiator_names[INITIATOR_COUNT];

typedef struct {
    uint64_t *items; /* rising, without repeats */
    size_t count;
} Sizes;

typedef struct {
    /* Sets, with a bit for each value; empty means the default. */
    uint32_t apis, methods, operations, memories, traffics, routes, initiators;
    uint32_t excluded_apis;
    Selectors devices, from, to;
    int32_t vulkan_group, dxgi_adapter; /* or NOT_LISTED */
    Sizes sizes;
    bool numa, latency, no_verify;
    double duration;
} Wishes;

void wishes_free(Wishes *wishes);

/* The APIs to start. */
uint32_t wishes_apis(const Wishes *wishes);

/* Refuses combinations that no machine could measure. */
bool wishes_make_sense(const Wishes *wishes, Error *error);

/* After measuring: adds a finding for each option all of whose paths were skipped. */
void wishes_report_unmet(const Wishes *wishes, Report *report);

/* Marks the report's devices, and adds a finding for each name that matches none. */
void wishes_select_devices(const Wishes *wishes, Report *report);

#endif
