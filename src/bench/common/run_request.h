/* What the user asks to have measured. */
#pragma once

#include "model/selector.h"
#include "util/text.h"

#define SIZES_MAX 4096

/* The commands that look at the machine. RUN_BANDWIDTH is the default run. */
typedef enum { RUN_BANDWIDTH, RUN_CHECK, RUN_LATENCY, RUN_SUM, RUN_INFO, RUN_COLLECTIVES } RunCommand;

typedef enum { INITIATOR_SOURCE, INITIATOR_DESTINATION, INITIATOR_COUNT } Initiator;
extern const char *const initiator_names[INITIATOR_COUNT];

typedef struct {
    uint64_t *items; /* rising, without repeats */
    size_t count;
} Sizes;

typedef struct {
    TextList only; /* names of rows and of sections; none means the whole ladder */
    TextList directories, servers, dax_paths;
    bool curve, cores;
} LatencyOptions;

typedef struct {
    uint32_t types, data, experiments; /* sets, with a bit for each value; empty means the default */
    Sizes elements;
} SumOptions;

typedef struct {
    RunCommand command;
    /* Sets, with a bit for each value; empty means the default. */
    uint32_t apis, methods, operations, memories, traffics, routes, initiators;
    uint32_t excluded_apis;
    Selectors devices, from, to;
    int32_t vulkan_group, dxgi_adapter; /* or NO_GROUP */
    Sizes sizes;
    bool numa, latency, no_verify;
    double duration;
    LatencyOptions ladder;
    SumOptions sums;
} RunRequest;

/* Frees `ladder` and `sums` too. */
void request_free(RunRequest *request);

/* The APIs that the request allows, a bit each. */
uint32_t request_apis(const RunRequest *request);

/* Refuses combinations that no machine could measure. */
bool request_makes_sense(const RunRequest *request, Error *error);

/* Marks the report's devices, and adds a finding for each name that matches none. */
void request_select_devices(const RunRequest *request, Report *report);
