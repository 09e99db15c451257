/* A session: the workers of one command, from finding the devices to the last sample. */
#pragma once

#include "bench/common/plan.h"
#include "bench/common/run_request.h"
#include "runner/run_limits.h"

typedef struct WorkerPool WorkerPool;

typedef struct {
    Plan plan; /* has the report; a drop-in adds its jobs here */
    WorkerPool *workers;
} Session;

/* Starts a worker for each of `sources` (a bit each) and, with any GPU API, for NVML, and fills in the
 * report's host, sources and devices. `one_lane` is what Benchmark.uses_one_lane says of all the jobs to
 * come. */
void session_open(Session *session, Report *report, uint32_t sources, bool one_lane, RunLimits limits);

/* Sets Result.suspect on the figures that a failing finding rests on. */
typedef void (*JudgeFunction)(Report *report);

/* Selects the devices, then plans, measures and concludes every benchmark of the request's command. `check`
 * also records telemetry, and measures again what `judge` suspects; other commands never call `judge`. The
 * caller judges the finished report. */
void session_run(Session *session, const RunRequest *request, JudgeFunction judge);

/* Runs the plan's jobs that are not done. Whatever happens, each result ends with a figure or a reason. */
void session_measure(Session *session);

/* Reads the kernel's log and the NICs' counters once more, after a load. */
void session_read_system_again(Session *session);

/* Ends the workers and frees the plan. */
void session_close(Session *session);
