/* The one transfer routine, for every API, direction, method, kind of memory and number of flows. */
#pragma once

#include "bench/transfer/transfer_params.h"

typedef struct TransferContext TransferContext;
typedef void (*StepListener)(Step step);

TransferContext *transfer_context_create(Driver *driver, StepListener announce);
void transfer_context_destroy(TransferContext *mover);

/* Writes a fresh pattern, poisons the destinations, times the copies and checks what arrived. Wrong data is
 * part of the sample, not an error. */
bool transfer_context_sample(TransferContext *mover, const TransferParams *order, Sample *sample,
                             Error *error);
