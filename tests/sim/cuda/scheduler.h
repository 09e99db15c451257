/* Runs the streams of all devices in virtual time, but only while the host waits for one of them. */
#ifndef BUSMETER_SIM_CUDA_SCHEDULER_H
#define BUSMETER_SIM_CUDA_SCHEDULER_H

#include "cuda/stream.h"

void start_clock(void);

/* Queues a copy of `operation`. */
void enqueue(Stream *stream, const Operation *operation);

/* Runs everything until `stream` is empty; with NULL, until all are. Returns the sticky error, if any. */
CUresult synchronize(const Stream *stream);

#endif
