/* One sample of a transfer: what a worker is asked for, and what it replies. */
#pragma once

#include "backend/backend.h"
#include "model/transfer_result.h"

/* What a sample's time covers. */
typedef enum {
    TIMING_GATED, /* the copies alone, on the device's clock */
    TIMING_OPEN,  /* the same clock, with any wait for the host to queue them */
    TIMING_HOST   /* from queueing the first to hearing that the last has ended */
} TimingMode;

/* A Flow as a worker sees it. NO_ORDINAL stands for the host. */
typedef struct {
    Ordinal from, to, initiator;
    Route route;
    int32_t numa_node;
    uint32_t copies;
} FlowParams;

typedef struct {
    TransferMode mode;
    Layout layout;
    TimingMode timing_mode;
    bool starts_cold;
    bool verify;
    bool rehearsal; /* the job's first sample, in which a driver may still load or compile things */
    bool frugal;    /* the size is busmeter's choice, so it leaves half of the free memory alone */
    FlowParams *flows;
    size_t flow_count;
} TransferParams;

typedef struct {
    double rate; /* GB/s */
    double seconds_per_copy;
    double queueing_seconds_per_copy;
    Route route;
    TransferDetails details;
    const char *corruption; /* empty if the data was right */
} FlowSample;

typedef struct {
    bool is_trial; /* of a launch shape: checked, but not to be counted */
    double seconds;
    double total; /* GB/s, all flows together */
    FlowSample *flows;
    size_t flow_count;
} TransferSample;

extern const FieldTable transfer_params_fields, transfer_sample_fields;
