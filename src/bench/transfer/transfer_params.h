/* One sample: what a worker is asked for, and what it answers. Ends go by the API's own numbers. */
#pragma once

#include "backend/backend.h"

/* What a sample's time covers. */
typedef enum {
    TIMING_GATED, /* the copies alone, on the device's clock */
    TIMING_OPEN,  /* the same clock, with any wait for the host to queue them */
    TIMING_HOST   /* from queueing the first to hearing that the last has ended */
} TimingMode;

typedef struct {
    Flow flow;
    uint32_t copies;
} FlowParams;

typedef struct {
    TransferMode mode;
    Layout layout;

    TimingMode timing_mode;
    bool verify;
    bool rehearsal;
    bool frugal; /* the size is busmeter's choice, so it leaves half of the free memory alone */
    bool confidential;
    uint32_t flow_count;
    FlowParams flows[FLOW_MAX];
} TransferParams;

typedef struct {
    double rate; /* GB/s */
    double seconds_per_copy;
    double queueing_seconds_per_copy;
    Route route;
    TransferDetails details;
    char corruption[160]; /* empty if the data was right */
} FlowSample;

typedef struct {
    bool is_trial; /* of a launch shape: checked, but not to be counted */
    double seconds;
    double total; /* GB/s, all flows together */
    FlowSample flows[FLOW_MAX];
} Sample;

#define ORDER_BYTES(flow_count) (offsetof(TransferParams, flows) + (flow_count) * sizeof(FlowParams))
#define SAMPLE_BYTES(flow_count) (offsetof(Sample, flows) + (flow_count) * sizeof(FlowSample))

/* Named before it starts, so that a hang or a crash can be placed. */
typedef enum {
    STEP_STARTING,
    STEP_OPENING,
    STEP_ALLOCATING,
    STEP_ROUTING,
    STEP_FILLING,
    STEP_MOVING,
    STEP_CHECKING,
    STEP_PROBING,
    STEP_COUNT
} StepKind;

typedef struct {
    StepKind kind;
    int32_t device; /* that is being opened */
} Step;
