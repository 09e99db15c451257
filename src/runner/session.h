/* A run: the workers, from finding the devices to the last sample. */
#pragma once

#include "bench/transfer/plan.h"
#include "runner/worker_handle.h"

typedef struct {
    Report *report;
    RunLimits watch;
    CpuLayout shape;
    WorkerHandle workers[SOURCE_COUNT];
} Session;

/* Starts a worker for each of `sources` (a bit each) and, with any GPU API, for NVML, and fills in the
 * report's host, sources and devices. */
void session_open(Session *session, Report *report, uint32_t sources, RunLimits watch);

/* Carries out the plan, whose results are the report's. Whatever happens, each ends with a figure or a
 * reason. */
void session_measure(Session *session, Plan *plan);

void session_close(Session *session);
