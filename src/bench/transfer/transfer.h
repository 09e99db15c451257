/* The one transfer routine, for every API, direction, method, kind of memory and number of flows. */
#pragma once

#include "bench/common/worker_context.h"
#include "bench/transfer/transfer_params.h"

/* Writes a fresh pattern, poisons the destinations, times the copies and checks what arrived. Wrong data is
 * part of the sample, not an error. The buffers stay in the worker's cache for the next sample. */
bool transfer_take_sample(WorkerContext *worker, const TransferParams *params, TransferSample *sample,
                          Error *error);
