/* Checking what a transfer delivered, by a route other than its own: the CPU reads host memory, and a GPU
 * reads its own. */
#pragma once

#include "backend/backend.h"

bool write_pattern(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error);

/* Sets the owned text `corruption` if anything differs. `own_result` is what a read or a chase found itself.
 */
bool verify_transfer(Driver *driver, const Transfer *transfer, const VerifyResult *own_result,
                     const char **corruption, Error *error);
