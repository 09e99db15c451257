/* Runs the streams of all devices in virtual time, but only while the host waits for one of them. */
#pragma once

#include "cuda/stream.h"

void start_clock(void);

/* Queues a copy of `operation`. */
void enqueue(Stream *stream, const Operation *operation);

/* Runs everything until `stream` is empty; with NULL, until all are. Returns the sticky error, if any. */
CUresult synchronize(const Stream *stream);

/* Makes every collective that is queued do nothing. */
void cancel_collectives(void);
