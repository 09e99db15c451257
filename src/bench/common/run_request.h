/* What the user asks to have measured. */
#pragma once

#include "model/selector.h"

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
} RunRequest;

void request_free(RunRequest *request);

/* The APIs to start. */
uint32_t request_apis(const RunRequest *request);

/* Refuses combinations that no machine could measure. */
bool request_make_sense(const RunRequest *request, Error *error);

/* After measuring: adds a finding for each option all of whose paths were skipped. */
void request_report_unmet(const RunRequest *request, Report *report);

/* Marks the report's devices, and adds a finding for each name that matches none. */
void request_select_devices(const RunRequest *request, Report *report);
