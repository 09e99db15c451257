/* Kernels that read and write host memory at once share the link's upstream lane: a full grid of writes
 * crowds out the read requests and costs a quarter of the total. How few writers are enough depends on the
 * link, so the first such samples try several shapes and the quickest is kept. */
#pragma once

#include "backend/backend.h"

typedef struct {
    uint32_t tried, best;
    double best_seconds;
} Balance;

/* Limits the transfers' threads. Returns true if this sample is a trial, to be given to balance_record. */
bool balance_apply(const Balance *balance, Transfer *transfers, uint32_t count);
void balance_record(Balance *balance, double seconds);
