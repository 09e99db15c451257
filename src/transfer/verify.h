/* Checking what a transfer delivered, by a route other than its own: the CPU reads host memory, and a GPU
 * reads its own. */
#ifndef BUSMETER_TRANSFER_VERIFY_H
#define BUSMETER_TRANSFER_VERIFY_H

#include "transfer/order.h"

bool write_pattern(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error);

/* Sets sample->corruption if anything differs. A read or a chase has checked itself, into `own_tally`. */
bool verify_transfer(Driver *driver, const Transfer *transfer, const Tally *own_tally, FlowSample *sample,
                     Error *error);

#endif
