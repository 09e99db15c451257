/* Transfers that need the CPU while they run, and so are timed on its clock: blocking copies, pageable memory
 * through a pinned pipeline, and GPU to GPU by way of the host. */
#ifndef BUSMETER_TRANSFER_DRIVEN_H
#define BUSMETER_TRANSFER_DRIVEN_H

#include "transfer/order.h"
#include "transfer/relay.h"

bool drive_from_host(Relays *relays, Driver *driver, const Order *order, const Transfer *transfers,
                     Timing *timings, Error *error);

#endif
