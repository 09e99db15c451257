/* The parent's handle on one worker. A worker that hangs, crashes or fails is ended, and its next use starts
 * another. */
#pragma once

#include "os/process.h"
#include "runner/protocol.h"

/* Thirty times the longest step of a default run. */
#define DEFAULT_TIMEOUT_SECONDS 10

typedef struct {
    double step_seconds;
    double deadline; /* on os_now's clock, or INFINITY */
    LogSink log;
    /* Called several times a second while waiting. Returning false stops the run. May be NULL. */
    bool (*tick)(void *context, double done, const char *activity);
    void *context;
} RunLimits;

typedef struct {
    Source source;
    const RunLimits *watch;
    Child *child; /* NULL when none is running */
    bool ready;
    uint64_t roster; /* a hash of the devices that it listed, in order */
    Step step;       /* the last that it named */
    double done;
    Label activity; /* with `done`, for the watch's tick */
} WorkerHandle;

/* Returns at once, so that several drivers can start side by side. */
bool worker_launch(WorkerHandle *worker, Error *error);
bool worker_read_listing(WorkerHandle *worker, DeviceList *listing, Error *error);

bool worker_sample(WorkerHandle *worker, const TransferParams *order, double extra_seconds, Sample *sample,
                   Error *error);
/* The caller owns the outcome's facts. */
bool worker_probe(WorkerHandle *worker, const Task *task, double extra_seconds, Outcome *outcome,
                  Error *error);
bool worker_read_vitals(WorkerHandle *worker, const PciAddress *address, Vitals *vitals, Error *error);

/* Waits until the worker has gone, and with it its claim on the GPUs' memory. */
void worker_close(WorkerHandle *worker);

/* False, with the reason, once the run is to stop. */
bool worker_may_go_on(const WorkerHandle *worker, Error *error);
