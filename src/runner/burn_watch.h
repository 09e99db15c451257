/* Watches the GPUs between the steps of a burn: records telemetry, and stops loading one that is too hot. */
#pragma once

#include "runner/telemetry.h"

typedef struct {
    TelemetryRecorder *recorder;
    double offset;          /* of the burn's start, on the telemetry's clock */
    double due[DEVICE_MAX]; /* on the burn's clock: when each GPU is next read */
    double system_due;      /* likewise, the kernel's log and sysfs */
    double shown;           /* on os_now's clock */
    size_t next;            /* the GPU whose turn it is */
} BurnWatch;

/* Takes a first reading, so that a GPU which is already too hot is never loaded. */
void burn_watch_start(BurnWatch *watch, TelemetryRecorder *recorder);
void burn_watch_stop(const BurnWatch *watch);
