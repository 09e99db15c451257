/* How long a session waits for its workers, and whom it tells meanwhile. */
#pragma once

#include "model/report.h"
#include "os/process.h"

/* Thirty times the longest step of a default run. */
#define DEFAULT_TIMEOUT_SECONDS 10

typedef struct {
    double step_seconds;
    double deadline; /* on os_now's clock, or INFINITY */
    LogSink log;
    /* Called several times a second while waiting. Returning false stops the run. May be NULL. */
    bool (*tick)(void *context, double done, const char *activity);
    void *context;
    /* Called about once a second in a burn. If `is_whole`, the report can be judged and saved. May be NULL.
     */
    void (*show_burn)(void *context, Report *report, bool is_whole);
} RunLimits;
