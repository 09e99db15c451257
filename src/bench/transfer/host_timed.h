/* Transfers that need the CPU while they run, and so are timed on its clock: blocking copies, pageable memory
 * through a pinned pipeline, and GPU to GPU by way of the host. */
#pragma once

#include "bench/transfer/staging.h"
#include "bench/transfer/transfer_params.h"

bool time_on_host(StagingAreas *areas, Driver *driver, const TransferParams *params,
                  const Transfer *transfers, Timing *timings, Error *error);
