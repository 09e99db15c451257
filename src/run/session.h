/* A run: the workers, from finding the devices to the last sample. */
#ifndef BUSMETER_RUN_SESSION_H
#define BUSMETER_RUN_SESSION_H

#include "plan/plan.h"
#include "run/remote.h"

typedef struct {
    Report *report;
    Watch watch;
    Shape shape;
    Remote remotes[SOURCE_COUNT];
} Session;

/* Starts a worker for each of `sources` (a bit each) and, with any GPU API, for NVML, and fills in the
 * report's host, sources and devices. */
void session_open(Session *session, Report *report, uint32_t sources, Watch watch);

/* Carries out the plan, whose results are the report's. Whatever happens, each ends with a figure or a
 * reason. */
void session_measure(Session *session, Plan *plan);

void session_close(Session *session);

#endif
