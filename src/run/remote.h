/* The parent's handle on one worker. A worker that hangs, crashes or fails is ended, and its next use starts
 * another. */
#ifndef BUSMETER_RUN_REMOTE_H
#define BUSMETER_RUN_REMOTE_H

#include "os/process.h"
#include "run/protocol.h"

/* Thirty times the longest step of a default run. */
#define DEFAULT_TIMEOUT_SECONDS 10

typedef struct {
    double step_seconds;
    double deadline; /* on os_now's clock, or INFINITY */
    LogSink log;
    /* Called several times a second while waiting. Returning false stops the run. May be NULL. */
    bool (*tick)(void *context, double done, const char *activity);
    void *context;
} Watch;

typedef struct {
    Source source;
    const Watch *watch;
    Child *child; /* NULL when none is running */
    bool ready;
    uint64_t roster; /* a hash of the devices that it listed, in order */
    Step step;       /* the last that it named */
    double done;
    Label activity; /* with `done`, for the watch's tick */
} Remote;

/* Returns at once, so that several drivers can start side by side. */
bool remote_launch(Remote *remote, Error *error);
bool remote_read_listing(Remote *remote, Listing *listing, Error *error);

bool remote_sample(Remote *remote, const Order *order, double extra_seconds, Sample *sample, Error *error);
/* The caller owns the outcome's facts. */
bool remote_probe(Remote *remote, const Task *task, double extra_seconds, Outcome *outcome, Error *error);
bool remote_read_vitals(Remote *remote, const PciAddress *address, Vitals *vitals, Error *error);

/* Waits until the worker has gone, and with it its claim on the GPUs' memory. */
void remote_close(Remote *remote);

/* False, with the reason, once the run is to stop. */
bool remote_may_go_on(const Remote *remote, Error *error);

#endif
